// A real SMTP server on loopback.
import { simpleParser } from "mailparser";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";

/** `state.down` refuses connections, `refused` lists unknown mailboxes, and `onMessage` runs before a message is taken. */
export async function startSmtp({ parse = true } = {}) {
  const inbox = [];
  const state = { down: false, refused: [], onMessage: () => undefined };
  const failure = (responseCode) => Object.assign(new Error("Refused"), { responseCode });
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 100,
    onConnect: (_, done) => done(state.down ? failure(421) : undefined),
    onRcptTo: ({ address }, _, done) => done(state.refused.includes(address) ? failure(550) : undefined),
    async onData(stream, { envelope }, done) {
      const raw = await buffer(stream).catch(() => null);
      if (raw === null) return done(new Error("The sender left"));
      inbox.push({
        ...(parse && (await simpleParser(raw))),
        recipients: envelope.rcptTo.map(({ address }) => address),
      });
      await state.onMessage();
      done();
    },
  });
  // A killed worker resets its connections.
  server.on("error", () => undefined);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `smtp://127.0.0.1:${server.server.address().port}`,
    inbox,
    state,
    stop: () => new Promise((closed) => server.close(closed)),
  };
}

export const linkIn = (mail, page) => new RegExp(`http\\S+/digest/${page}/\\S+`).exec(mail.text)[0];
export const tokenIn = (mail, page) => linkIn(mail, page).split("/").at(-1);

/** Subscribes and confirms. Gives the token for everything after. */
export async function subscribed(api, smtp, email, follows) {
  await api.post("/notify/subscribe", { email, follows });
  return (await api.post(`/notify/confirm/${tokenIn(smtp.inbox.pop(), "confirm")}`)).body.data.linkToken;
}
