import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { checked } from '../admin/http/read-request.js';
import { shortText } from '../admin/http/routes.js';
import type { Installation } from '../admin/installation.js';
import { listFiles, openFile } from './browse.js';
import { referenceOf } from './reference.js';

/** The routes that only show definitions. They are all that a worker has. */
export function serveDesignerViews(api: FastifyInstance, installation: Installation, isWritable = false): void {
  const dir = async () => (await installation.config()).dir;

  api.get('/designer/files', async () => listFiles(await dir(), isWritable));
  api.get('/designer/open', async ({ query }) =>
    openFile(await dir(), checked(z.object({ path: shortText }), query).path, isWritable),
  );
  api.get('/designer/reference', async () =>
    referenceOf(await installation.config(), (await listFiles(await dir(), false)).files),
  );
}
