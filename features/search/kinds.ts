/** The flags of a search document: the sources that have it, and what kind of document it is. They are stored. */
export const KINDS = { cvelist: 1, nvd: 2, forge: 4, osv: 8, tracker: 16, cve: 32, notice: 64, inKev: 128 };
