// Writes an event as a chat service's message. Every text goes into a field that the service does not read as markup.
import type { Change } from "../../../domain/ingest/changes.js";
import { printable, shorten } from "../../../domain/common/text.js";
import type { Message } from "../../../domain/projects/alerts.js";

export const STYLES = ["slack", "teams"] as const;
export type Style = (typeof STYLES)[number];

/** Slack allows 3,000 characters in a section and 150 in a heading, after its three special signs are escaped. */
const forSlack = (text: string, length: number): string =>
  shorten(
    printable(text).replace(/[&<>]/g, (sign) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[sign] ?? ""),
    length,
  );

function slackMessage({ title, lines }: Message, url: string | null): object {
  const section = (text: string): object => ({
    type: "section",
    text: { type: "plain_text", text: forSlack(text, 3000), emoji: false },
  });
  const link = { type: "section", text: { type: "mrkdwn", text: `<${url ?? ""}|Open in Vulnlake>` } };
  return {
    text: forSlack(title, 1000),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [section(title), ...lines.map(section), ...(url === null ? [] : [link])],
  };
}

function teamsMessage({ title, lines }: Message, url: string | null): object {
  const paragraph = (text: string, weight: string): object => ({
    type: "RichTextBlock",
    inlines: [{ type: "TextRun", text: printable(text), weight }],
  });
  const card = {
    type: "AdaptiveCard",
    $schema: "http://adaptivecards.io/schemas/adaptive-card.json",
    version: "1.2",
    body: [paragraph(title, "Bolder"), ...lines.map((line) => paragraph(line, "Default"))],
    actions: url === null ? [] : [{ type: "Action.OpenUrl", title: "Open in Vulnlake", url }],
  };
  return { type: "message", attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content: card }] };
}

export function styled(style: Style, message: Message, baseUrl: string | null): object {
  return (style === "slack" ? slackMessage : teamsMessage)(message, baseUrl === null ? null : baseUrl + message.path);
}

/** Words an event of the change feed, or of a watch, in one line. */
export function messageOfChange({ kind, id, severity }: Pick<Change, "kind"> & Partial<Change>): Message {
  const about = id === undefined ? "" : `: ${id}${severity ? ` (${severity})` : ""}`;
  return {
    title: `Vulnlake ${kind.replaceAll("_", " ")}${about}`,
    lines: [],
    path: `/search?q=${encodeURIComponent((id ?? "").toWellFormed())}`,
  };
}
