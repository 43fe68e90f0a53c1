import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import type { FastifyInstance } from 'fastify';

/** Where `npm run build` puts the console, seen from src/ and from dist/ alike. */
const FOLDER = new URL('../../../dist/console/', import.meta.url);

const CONTENT_TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** One route for each file of the build, so that no path from a request ever reaches the file system. */
export async function serveConsole(server: FastifyInstance): Promise<void> {
  const names = await readdir(FOLDER).catch(() => []);

  for (const name of names) {
    const content = await readFile(new URL(name, FOLDER));
    const isPage = name === 'index.html';

    server.get(isPage ? '/' : `/${name}`, (_request, reply) => {
      // The other files have a hash of their content in their names.
      if (!isPage) reply.header('cache-control', 'max-age=31536000, immutable');
      return reply.type(CONTENT_TYPES[extname(name)] ?? 'application/octet-stream').send(content);
    });
  }
}
