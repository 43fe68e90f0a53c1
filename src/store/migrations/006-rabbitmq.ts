export function rabbitmq(_schema: string): string {
  return '';
}
