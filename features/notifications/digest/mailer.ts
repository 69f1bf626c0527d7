import { randomUUID } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, Refusal } from "../../../domain/common/errors.js";
import { object } from "../../../domain/common/json.js";
import { iso, SECOND } from "../../../domain/common/time.js";

export interface MailSettings {
  smtp: string | null;
  /** A folder that takes the messages when there is no SMTP server. */
  outbox: string | null;
  from: string;
}

export interface Letter {
  subject: string;
  text: string;
  html: string;
  headers?: Record<string, string | { prepared: true; value: string }>;
  messageId?: string;
}

/** A message was not sent. The error names no address, since it ends up in logs and in Temporal's history. */
export class MailFailure extends Refusal {
  constructor(
    message: string,
    /** The server works, and refused only this message. */
    readonly onlyThisOne: boolean,
  ) {
    super(message);
  }
}

/** The SMTP reply of a server that is closing the connection, whatever the message. */
const SERVICE_UNAVAILABLE = 421;

function toMailFailure(error: unknown): MailFailure {
  const { command, responseCode } = object(error);
  const hasReply = typeof responseCode === "number";
  const status = hasReply ? ` ${responseCode}` : "";
  const isAboutMessage = command === "RCPT TO" || command === "DATA";
  return new MailFailure(
    `The mail server did not take a message (${codeOf(error) ?? "no code"}${status}).`,
    isAboutMessage && hasReply && responseCode !== SERVICE_UNAVAILABLE,
  );
}

export const MAIL_CONNECTIONS = 8;

export interface Mailer {
  send(to: string, letter: Letter): Promise<void>;
}

/** Runs `work` with a mailer that sends by SMTP, or else writes to the outbox, and closes it afterwards. */
export async function withMailer<T>(
  { smtp, outbox, from }: MailSettings,
  work: (mailer: Mailer) => Promise<T>,
): Promise<T> {
  if (smtp === null && outbox === null)
    throw new Refusal("This worker has no way to send mail. Give it --smtp URL or --outbox DIR.");
  const { createTransport } = await import("nodemailer");
  const timeouts = { connectionTimeout: 8 * SECOND, greetingTimeout: 8 * SECOND, socketTimeout: 30 * SECOND };
  const transport =
    smtp === null
      ? createTransport({ streamTransport: true, buffer: true })
      : createTransport({
          url: smtp,
          pool: true,
          maxConnections: MAIL_CONNECTIONS,
          maxMessages: Infinity,
          ...timeouts,
        });
  const send = async (address: string, letter: Letter): Promise<void> => {
    const sent = await transport
      .sendMail({ ...letter, from, to: { name: "", address }, disableFileAccess: true, disableUrlAccess: true })
      .catch((error: unknown) => {
        throw toMailFailure(error);
      });
    if (smtp !== null || outbox === null) return;
    await mkdir(outbox, { recursive: true });
    await writeFile(
      join(outbox, `${iso(Date.now()).replaceAll(":", "-")}-${randomUUID().slice(0, 8)}.eml`),
      object(sent).message as Buffer,
    );
  };
  return work({ send }).finally(() => transport.close());
}
