/**
 * Gives each expected row a partner among the actual ones: as many as can be one that fits it, and the others the
 * nearest that is left. Taking the first that fits would not do, because rows may name different columns.
 *
 * @param distance the number of columns that differ
 */
export function pairOff<Row extends object>(
  expected: readonly Row[],
  actual: readonly Row[],
  distance: (wanted: Row, found: Row) => number,
): (Row | undefined)[] {
  const partners: (Row | undefined)[] = expected.map(() => undefined);
  const owners = new Map<Row, number>();

  function pair(index: number, row: Row): true {
    partners[index] = row;
    owners.set(row, index);
    return true;
  }

  function claim(index: number, tried: Set<Row>): boolean {
    const fits = (row: Row) => distance(expected[index] as Row, row) === 0;
    const free = actual.find((row) => !owners.has(row) && fits(row));
    if (free) return pair(index, free);

    for (const [row, owner] of owners) {
      if (tried.has(row) || !fits(row)) continue;
      if (claim(owner, tried.add(row))) return pair(index, row);
    }
    return false;
  }

  for (const index of [...expected.keys()].filter((each) => !claim(each, new Set()))) {
    const wanted = expected[index] as Row;
    const [nearest] = actual
      .filter((row) => !owners.has(row))
      .sort((a, b) => distance(wanted, a) - distance(wanted, b));
    if (nearest) pair(index, nearest);
  }
  return partners;
}
