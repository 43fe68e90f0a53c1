import { execFile } from 'node:child_process';
import { chown, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { IS_ROOT } from './launch/binaries.js';
import { LOOPBACK } from './ports.js';

/** The user that a test's own Postgres runs as, under root. */
const NOBODY = 65534;

/** The paths of a self-signed certificate for the loopback address, and of its key. They last for one test. */
export async function makeCertificate(): Promise<{ key: string; certificate: string }> {
  const folder = await mkdtemp(join(tmpdir(), 'rowgate-tls-'));
  onTestFinished(() => rm(folder, { recursive: true }));

  const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test'.split(' ');
  const names = ['-addext', `subjectAltName=IP:${LOOPBACK}`];
  await promisify(execFile)('openssl', [...request, ...names, '-keyout', key, '-out', certificate]);
  if (IS_ROOT) for (const path of [folder, key]) await chown(path, NOBODY, NOBODY);
  return { key, certificate };
}
