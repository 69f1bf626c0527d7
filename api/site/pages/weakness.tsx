import { Type } from "@sinclair/typebox";
import { text } from "../../../domain/common/json.js";
import { counted, shorten } from "../../../domain/common/text.js";
import type { GraphNode } from "../../../domain/relations/graph.js";
import { cvesWithWeakness } from "../../../features/cves/weaknesses.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { queryParser } from "../../http/validation.js";
import type { Page, PageRequest } from "../page.js";
import { Badge, IdLink, Outside, Paging, Table } from "../parts.js";

const PAGE_SIZE = 50;
const parsePaging = queryParser({
  query: Type.Object({ offset: Type.Integer({ minimum: 0, maximum: 1e7, default: 0 }) }),
});

/** Lists the CVEs of a weakness. They are too many to draw. */
export async function weaknessPage(context: ReadContext, node: GraphNode, query: PageRequest["query"]): Promise<Page> {
  const { offset } = parsePaging(() => query) as { offset: number };
  const { total, cves } = await cvesWithWeakness(context, node.key, PAGE_SIZE, offset);
  const rows = cves.map(({ id, severity, kev, title }) => [
    <IdLink id={id} />,
    <>
      <Badge word={severity} /> {kev && <Badge word="active" label="in KEV" />}
    </>,
    title && shorten(title, 120),
  ]);
  const body = (
    <>
      <h1>{node.label}</h1>
      <p>
        {text(node.definition)} <Outside url={text(node.url) ?? ""}>Its entry in MITRE's CWE catalogue</Outside>
      </p>
      <h2>{counted(total, "stored CVE")} with this weakness</h2>
      {total > 1 && <p class="muted">Those in KEV come first, and then the newest. Rejected CVEs are left out.</p>}
      <Table label="CVEs" headings={["CVE", "Severity", "Flaw"]} rows={rows} />
      <Paging query={query} offset={offset} limit={PAGE_SIZE} total={total} />
    </>
  );
  return { title: node.label, body };
}
