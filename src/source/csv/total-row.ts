const LABEL =
  /^(?:(?:grand )?total(?:s|e|es| général| general| geral)?|totaal|sum|summa|summe|somme|suma|gesamt(?:summe|ergebnis)?|итого|合計|合计|总计)\s*:?$/iu;
const SUBTOTAL_LABEL = /^(?:sub[- ]?total|subtotaal|sous-total|zwischensumme|小計|小计)\s*:?$/iu;
const AMOUNT = /^[-−+(\p{Sc}\s]*\d[\d.,'’\s]*[-%)\p{Sc}]?$/u;

/** The label of a row that reads as a spreadsheet's total: a word such as "Total", and after it nothing but amounts. */
export function totalLabelOf(cells: readonly string[]): string | undefined {
  const first = cells.findIndex((cell) => cell.trim() !== '');
  const label = cells[first]?.trim() ?? '';
  if (!LABEL.test(label) && !isSubtotal(label)) return undefined;

  const rest = cells.slice(first + 1).flatMap((cell) => cell.trim() || []);
  return rest.length > 0 && rest.every((cell) => AMOUNT.test(cell)) ? label : undefined;
}

/** Unlike "Total", which may be a name, such a label is suspect in any row and not only in the last. */
export function isSubtotal(label: string): boolean {
  return SUBTOTAL_LABEL.test(label);
}
