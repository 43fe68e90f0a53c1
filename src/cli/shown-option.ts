/** Ties a change to the list that its user has seen. */
export const SHOWN_OPTION = [
  '--shown <token>',
  'only those that "list" counted, by the token that it printed',
] as const;

export function shownHint(change: string, { total, shown }: { total: number; shown: string }): string {
  return `To ${change} only ${total === 1 ? 'this one' : `these ${total}`}, give the same filters and --shown ${shown}`;
}

export function unlistedLines({ unlisted }: { readonly unlisted: number }): string[] {
  return unlisted > 0 ? [`Left alone, because they came after the list: ${unlisted}.`] : [];
}
