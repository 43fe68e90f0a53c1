import { join } from 'node:path';
import { runCheck } from '../../src/checks/run-check.js';
import type { StaticCheck } from '../../src/definition/check.js';
import { loadConfig } from '../../src/definition/load.js';
import { openDatabase } from '../../src/postgres/database.js';
import { secondsOf } from '../measure/file-load.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withSite } from '../measure/with-site.js';
import { type Context, type Finding, ratio, ratioAtMost, type Suite } from '../suite.js';

const ROWS = 1_000_000;

/** One row in a thousand breaks each check. */
function tables(count: number): string {
  return `
    create table departments as select generate_series(1, 500) as id;
    alter table departments add primary key (id);
    create table staff as
      select case when n % 2000 = 0 then n - 1 else n end as id,
        case when n % 1000 <> 7 then 'Name ' || n end as name,
        case when n % 1000 = 11 then 999 else 1 + n % 500 end as department_id,
        n % 9000 as salary
      from generate_series(1, ${count}) n;
    create table staff_errors (check_name text, data jsonb);`;
}

const CHECK = `
check: staff
table: staff
checks:
  - { name: unique, unique: [id] }
  - { name: references, references: departments, match: { id: department_id } }
  - { name: notNull, notNull: [name] }`;

const BY_HAND = {
  unique: 'id in (select id from staff group by id having count(*) > 1)',
  references: 'department_id is not null and not exists (select from departments d where d.id = department_id)',
  notNull: 'name is null',
};

/** Both sides keep the rows that they find, and are timed from within a running process. */
export const staticChecks: Suite = {
  name: 'static-checks',
  measurements: [{ name: 'static-check', measure }],
};

function measure(context: Context): Promise<Finding[]> {
  const { messages = ROWS, runs } = context.options;
  const options = { schema: tables(messages), files: { 'config/checks/staff.yaml': CHECK } };

  return withSite(context, options, async (site) => {
    await site.sql('vacuum analyze');
    const check = (await loadConfig(join(site.dir, 'config'), {})).checks[0] as StaticCheck;
    const db = openDatabase(site.database.url, { schema: 'rowgate' });

    async function compare(only: keyof typeof BY_HAND | undefined): Promise<Finding[]> {
      const chosen = Object.entries(BY_HAND).filter(([name]) => name === (only ?? name));
      const inserts = chosen.map(
        ([name, where]) => `insert into staff_errors select '${name}', to_jsonb(staff) from staff where ${where};`,
      );
      const [byHand, own]: [number[], number[]] = [[], []];
      let found = 0;

      for (let run = 0; run < runs; run++) {
        byHand.push(await secondsOf(() => site.sql(`delete from staff_errors; ${inserts.join('')}`)));
        const checking = async (): Promise<void> => {
          found = (await runCheck(db, check, { only })).counts.reduce((sum, { errors }) => sum + errors, 0);
        };
        own.push(await secondsOf(checking));
      }

      const expected = Number(await site.rows('select count(*) from staff_errors'));
      if (found !== expected) throw new Error(`The check found ${found} breaches, and the SQL ${expected}.`);

      const name = only ?? 'all three';
      console.log(`  ${name}: SQL ${median(byHand).toFixed(2)} s, rowgate ${median(own).toFixed(2)} s`);
      const [what, times] = [`static-check: time of ${name} to hand-written SQL`, medianRatio(own, byHand)];
      return [only === 'notNull' ? ratio(what, times) : ratioAtMost(what, times, 2)];
    }

    try {
      const findings: Finding[] = [];
      for (const only of [undefined, 'unique', 'references', 'notNull'] as const)
        findings.push(...(await compare(only)));
      return findings;
    } finally {
      await db.close();
    }
  });
}
