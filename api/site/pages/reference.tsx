import { compareText } from "../../../domain/common/lists.js";
import { API_PREFIX } from "../../http/declaration.js";
import { openApiDocument } from "../../wire/openapi.js";
import { definePage } from "../page.js";
import { Facts } from "../parts.js";

interface Operation {
  summary: string;
  servers?: unknown;
  parameters: {
    name: string;
    in: string;
    required: boolean;
    description?: string;
    schema: { examples?: string[]; default?: string; enum?: string[] };
  }[];
  requestBody?: { content: Record<string, { schema: { examples?: unknown[] } }> };
  responses: Record<string, { description: string }>;
}

function OperationForm({
  method,
  path,
  operation: { summary, servers, parameters, requestBody, responses },
}: {
  method: string;
  path: string;
  operation: Operation;
}) {
  const example = requestBody?.content["application/json"]?.schema.examples?.[0];
  return (
    <details class="operation">
      <summary>
        <code>
          {method} {path}
        </code>{" "}
        <span class="muted">{summary}</span>
      </summary>
      <form data-method={method} data-path={(servers ? "" : API_PREFIX) + path}>
        {parameters.map(({ name, required, description, schema }) => (
          <label>
            <span>
              {name} <span class="muted">{description ?? schema.enum?.join(", ")}</span>
            </span>
            <input name={name} required={required} value={schema.examples?.[0]} placeholder={schema.default} />
          </label>
        ))}
        {requestBody && (
          <label>
            Body
            <textarea name="body" rows={6}>
              {JSON.stringify(example ?? {}, null, 2)}
            </textarea>
          </label>
        )}
        <Facts
          facts={Object.fromEntries(
            Object.entries(responses).map(([status, { description }]) => [status, description]),
          )}
        />
        <button hidden>Send</button>
        <pre hidden tabIndex={0} aria-live="polite" />
      </form>
    </details>
  );
}

export const referencePage = definePage({ path: "/reference", cacheSeconds: 300 }, ({ services }) => {
  const { paths } = openApiDocument(services.routes, services.settings) as {
    paths: Record<string, Record<string, Operation>>;
  };
  return {
    title: "API reference",
    scripts: ["reference.js"],
    body: (
      <>
        <h1>API reference</h1>
        <p>
          Paths are under <code>{API_PREFIX}</code>, but for OSV's <code>/v1</code>.{" "}
          <a href="/openapi.json">openapi.json</a> has every field.
        </p>
        {Object.entries(paths)
          .sort(([a], [b]) => compareText(a, b))
          .flatMap(([path, methods]) =>
            Object.entries(methods).map(([method, operation]) => (
              <OperationForm method={method.toUpperCase()} path={path} operation={operation} />
            )),
          )}
      </>
    ),
  };
});
