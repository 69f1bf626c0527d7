FROM node:20-bookworm-slim AS build
WORKDIR /app
COPY . .
RUN npm ci --no-audit --no-fund && npm prune --omit=dev --ignore-scripts

FROM node:20-bookworm-slim
# Temporal's worker reads the system's root certificates, and a backfill runs git.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/vulnlake && install -d -o node -g node /data
USER node
ENV VULNLAKE_DATA=/data VULNLAKE_HOST=0.0.0.0
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["vulnlake"]
CMD ["serve"]
