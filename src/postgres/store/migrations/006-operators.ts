export function operators(_schema: string): string {
  return '';
}
