export function deploys(_schema: string): string {
  return '';
}
