// Resolves the product ids of a CSAF 2.0 document through its product tree.
import { type JsonObject, object, objects, text, texts } from "../common/json.js";
import { getOrCompute } from "../matching/memoize.js";

export interface CsafProduct {
  name: string;
  purl?: string;
  cpe?: string;
  /** The version, or the range of versions, that its branch of the tree names. */
  version?: string;
  range?: string;
  /** Set for an RPM package, whose `name` is then the package's and whose `version` has its epoch. */
  isRpm?: true;
  /** Its RPM module stream, such as `nginx:1.20`. */
  module?: string;
  /** Set on a platform that its products are only installed on or with, so that it is not affected itself. */
  isHost?: true;
  /** Set on a platform whose products are inside something else that it contains. */
  hasLayers?: true;
}

/** A product by itself, or a component together with the product that it is a part of. */
export interface Placed {
  /** The id of `product` in the tree. */
  id: string;
  product: CsafProduct;
  platform?: CsafProduct;
}

/** Relationships can name each other, and a circle of them must end. */
const MAX_DEPTH = 8;

function productOf(named: JsonObject, branch: Pick<CsafProduct, "version" | "range">): CsafProduct {
  const { purl, cpe } = object(named.product_identification_helper);
  const name = (text(named.name) ?? text(named.product_id) ?? "").trim();
  return { name, purl: text(purl) ?? undefined, cpe: text(cpe) ?? undefined, ...branch };
}

/** A relationship may have a purl of its own, which names its component if that has none, or gives its version. */
function withOwnPurl(component: CsafProduct, relationship: JsonObject): CsafProduct {
  const purl = text(object(object(relationship.full_product_name).product_identification_helper).purl);
  const packageOf = (written: string): string => written.replace(/[@?#].*/, "");
  if (purl === null || (component.purl !== undefined && packageOf(component.purl) !== packageOf(purl)))
    return component;
  return { ...component, purl };
}

export class ProductTree {
  private readonly products = new Map<string, CsafProduct>();
  private readonly relationships = new Map<string, JsonObject>();
  private readonly markedPlatforms = new Map<CsafProduct, Map<string, CsafProduct>>();
  private readonly groups = new Map<string, string[]>();

  constructor(tree: JsonObject) {
    this.addBranches(objects(tree.branches), {});
    for (const named of objects(tree.full_product_names)) this.add(named, {});
    for (const relationship of objects(tree.relationships))
      this.relationships.set(text(object(relationship.full_product_name).product_id) ?? "", relationship);
    for (const group of objects(tree.product_groups))
      this.groups.set(text(group.group_id) ?? "", texts(group.product_ids));
  }

  /** Returns what an id stands for: of a relationship, the innermost component and the outermost product. */
  resolve(id: string, depth = 0): Placed | undefined {
    const relationship = this.relationships.get(id);
    if (!relationship) {
      const product = this.products.get(id);
      return product && { id, product };
    }
    if (depth === MAX_DEPTH) return undefined;
    const component = this.resolve(text(relationship.product_reference) ?? "", depth + 1);
    const around = this.resolve(text(relationship.relates_to_product_reference) ?? "", depth + 1);
    if (!component || !around) return undefined;
    const product = withOwnPurl(component.product, relationship);
    const isHost = /^installed_/.test(text(relationship.category) ?? "") || (product.purl && !component.product.purl);
    const hasLayers = component.platform !== undefined || around.platform !== undefined;
    const marks = { ...(isHost && { isHost: true as const }), ...(hasLayers && { hasLayers: true as const }) };
    return { id: component.id, product, platform: this.marked(around.platform ?? around.product, marks) };
  }

  /** Returns a platform with some marks. It is the same object each time, because statements are grouped by it. */
  private marked(platform: CsafProduct, marks: Pick<CsafProduct, "isHost" | "hasLayers">): CsafProduct {
    const key = Object.keys(marks).join();
    if (key === "") return platform;
    const variants = getOrCompute(this.markedPlatforms, platform, () => new Map<string, CsafProduct>(), null);
    return getOrCompute(variants, key, () => ({ ...platform, ...marks }), null);
  }

  /** Returns the ids that a remediation, a flag or a threat is about. */
  idsIn(item: JsonObject): string[] {
    return [...texts(item.product_ids), ...texts(item.group_ids).flatMap((id) => this.groups.get(id) ?? [])];
  }

  private add(named: JsonObject, branch: Pick<CsafProduct, "version" | "range">): void {
    const id = text(named.product_id);
    if (id !== null) this.products.set(id, productOf(named, branch));
  }

  private addBranches(branches: JsonObject[], above: Pick<CsafProduct, "version" | "range">): void {
    for (const { category, name, product, branches: below } of branches) {
      let own = above;
      if (category === "product_version") own = { version: text(name) ?? undefined };
      if (category === "product_version_range") own = { range: text(name) ?? undefined };
      if (product !== undefined) this.add(object(product), own);
      if (below !== undefined) this.addBranches(objects(below), own);
    }
  }
}
