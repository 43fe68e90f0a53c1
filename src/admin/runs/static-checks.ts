import { type CheckOptions, type CheckResult, runCheck } from '../../checks/run-check.js';
import { NotFound } from '../../errors/usage-error.js';
import { audit } from '../../store/audit.js';
import { migrate } from '../../store/migrate.js';
import { unknownName } from '../../values/nearest.js';
import type { Installation } from '../installation.js';

export async function listStaticChecks(
  installation: Installation,
): Promise<{ checks: { name: string; table: string }[] }> {
  const checks = (await installation.config()).checks.map(({ name, table }) => {
    return { name, table: [table.schema, table.name].filter(Boolean).join('.') };
  });
  return { checks };
}

export async function runStaticCheck(
  installation: Installation,
  { check, only, remove }: CheckOptions & { readonly check: string },
): Promise<CheckResult> {
  const { checks } = await installation.config();
  const names = checks.map(({ name }) => name);
  const named = checks[names.indexOf(check)];
  if (!named) throw new NotFound(unknownName('static check', check, names));

  const db = await installation.database();
  await migrate(db);
  const result = await runCheck(db, named, { only, remove });

  const detail = { check: only, removed: result.removed || undefined };
  await audit(installation, db, { action: 'run check', type: check, affected: result.rejected, detail });
  return result;
}
