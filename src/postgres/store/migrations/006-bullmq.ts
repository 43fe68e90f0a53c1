export function bullmq(_schema: string): string {
  return '';
}
