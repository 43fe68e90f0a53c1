import { createSite, SERVER_OF, type Site, type SiteOptions } from '../../test/support/site.js';
import type { Context } from '../suite.js';

/** Lends a fresh database with Rowgate's schema, and fresh queues if a broker is named. */
export async function withSite<T>(context: Context, options: SiteOptions, use: (site: Site) => Promise<T>) {
  const servers: Record<string, string> = { postgres: (await context.servers.get('postgres')).url };
  const broker = options.broker && SERVER_OF[options.broker];
  if (broker) servers[broker] = (await context.servers.get(broker)).url;
  const site = await createSite({ ...options, servers });

  try {
    await site.cli(['migrate']);
    return await use(site);
  } finally {
    await site.remove();
  }
}
