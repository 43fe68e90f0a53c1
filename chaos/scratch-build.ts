import { cp, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

interface Patch {
  /** Under `dist/`. */
  readonly file: string;
  readonly from: RegExp;
  readonly to: string;
}

/** How to take each safeguard out of the compiled code. The product has no switch for any of them. */
export const SAFEGUARDS = {
  deduplication: [
    {
      file: 'origins/messages/admission.js',
      from: /function triage\(.*\{/,
      to: `$& if (record.status === 'succeeded') return 'run';`,
    },
  ],
  locking: [
    { file: 'executor/locks.js', from: /function (lock|reserving)Calls\(.*\{/g, to: `$& return ['true'];` },
    { file: 'executor/lock-keys.js', from: /pg_try_advisory_xact_lock\b/g, to: 'pg_try_advisory_xact_lock_shared' },
    { file: 'target/statements.js', from: /for no key update( of \w+)?/g, to: '' },
  ],
  journal: [{ file: 'origins/messages/job.js', from: /new RowJournal\(entries\)/, to: 'undefined' }],
} satisfies Record<string, readonly Patch[]>;

export type Safeguard = keyof typeof SAFEGUARDS;

export interface ScratchBuild {
  readonly cliPath: string;
  remove(): Promise<void>;
}

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** A copy of the build, which can be patched, and which a rebuild during a long run leaves alone. */
export async function copyBuild(without?: Safeguard): Promise<ScratchBuild> {
  const folder = await mkdtemp(join(tmpdir(), 'rowgate-build-'));
  const remove = () => rm(folder, { recursive: true });

  try {
    for (const name of ['dist', 'package.json']) await cp(join(ROOT, name), join(folder, name), { recursive: true });
    await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
    for (const patch of without ? SAFEGUARDS[without] : []) await apply(patch, join(folder, 'dist'));
  } catch (error) {
    await remove();
    throw error;
  }
  return { cliPath: join(folder, 'dist/cli/main.js'), remove };
}

async function apply({ file, from, to }: Patch, dist: string): Promise<void> {
  const code = await readFile(join(dist, file), 'utf8');
  const patched = code.replace(from, to);

  if (patched === code) throw new Error(`dist/${file} no longer holds ${from}. Update chaos/scratch-build.ts.`);
  await writeFile(join(dist, file), patched);
}
