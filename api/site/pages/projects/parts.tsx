// The pieces that the pages about projects share.
import type { Triage } from "../../../../domain/matching/findings.js";
import { Badge, spaced } from "../../parts.js";

export function projectPath(name: string, query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const search = given.length > 0 ? `?${new URLSearchParams(given).toString()}` : "";
  return `/projects/${encodeURIComponent(name.toWellFormed())}${search}`;
}

export function ProjectLink({ name, at }: { name: string; at?: string }) {
  return <a href={projectPath(name, { at })}>{name}</a>;
}

const TONES: Record<Triage["state"] | "unknown", string> = {
  open: "unknown",
  unknown: "medium",
  under_investigation: "medium",
  affected: "critical",
  not_affected: "ok",
  accepted: "low",
};

export function StateBadge({ state }: { state: keyof typeof TONES }) {
  return <Badge word={TONES[state]} label={state === "unknown" ? "could not tell" : spaced(state)} />;
}

export function DateField({ at }: { at: string | undefined }) {
  return (
    <label>
      As it stood on
      <input type="date" name="at" value={at?.slice(0, 10)} />
    </label>
  );
}

export function PastBanner({ at }: { at: string | undefined }) {
  return at === undefined ? null : <p class="banner">This is the answer as it stood on {at.slice(0, 10)}.</p>;
}

/** Without a name, the form asks for one. */
export function UploadForm({ name }: { name?: string }) {
  return (
    <form method="post" action="/projects" enctype="multipart/form-data">
      {name === undefined ? (
        <label>
          Project
          <input name="name" required />
        </label>
      ) : (
        <input type="hidden" name="name" value={name} />
      )}
      <label>
        Its version
        <input name="version" placeholder="latest" />
      </label>
      <label class="drop">
        Drop lock files or an SBOM here, or choose them
        <input type="file" name="files" multiple required />
      </label>
      <button>Upload</button>
    </form>
  );
}
