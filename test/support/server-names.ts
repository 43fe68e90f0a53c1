export type ServerName = 'postgres' | 'rabbitmq' | 'redis';

/** Where a server is, or why there is none. */
export type ServerAnswer = { readonly url: string } | { readonly missing: string };

/** The global set-up answers requests for servers at the URL in this variable. */
export const LENDER_VARIABLE = 'ROWGATE_TEST_LENDER';

/** The running server that the environment names, if any. */
export function givenUrl(name: ServerName): string | undefined {
  return process.env[`TEST_${name.toUpperCase()}_URL`] || undefined;
}
