const LABEL =
  /^(?:(?:grand |sub-?)?total(?:s|e|es| général| general| geral)?|totaal|sum|summa|summe|somme|suma|gesamt(?:summe|ergebnis)?|итого|合計|合计|总计)\s*:?$/iu;
const AMOUNT = /^[-−+(\p{Sc}\s]*\d[\d.,'’\s]*[-%)\p{Sc}]?$/u;

/** The label of a row that reads as a spreadsheet's total: a word such as "Total", and after it nothing but amounts. */
export function totalLabelOf(cells: readonly string[]): string | undefined {
  const first = cells.findIndex((cell) => cell.trim() !== '');
  const label = cells[first]?.trim() ?? '';
  if (!LABEL.test(label)) return undefined;

  const rest = cells.slice(first + 1).flatMap((cell) => cell.trim() || []);
  return rest.length > 0 && rest.every((cell) => AMOUNT.test(cell)) ? label : undefined;
}
