import { TYPE } from '../workloads/workload.js';
import { publishToBroker, type Side } from './side.js';

/** The built worker, with no setting but the two URLs. */
export const rowgate: Side = {
  name: 'rowgate',
  usesBroker: true,
  // The limit on age leaves out the ids that a measurement has put on record beforehand.
  successes: `
    select updated_at as at from rowgate.messages
    where type = '${TYPE}' and status = 'succeeded' and updated_at > now() - interval '1 hour'`,

  async prepare(site) {
    const { code, stderr } = await site.cli(['migrate']);
    if (code !== 0) throw new Error(`rowgate migrate failed:\n${stderr}`);
  },

  enqueue: publishToBroker,

  start: ({ site, options, databaseUrl }) =>
    site.startWorker({
      env: { DATABASE_URL: databaseUrl },
      nodeArgs: options.profile ? ['--cpu-prof', `--cpu-prof-dir=${process.cwd()}`] : [],
      ready: false,
    }),

  async retrying(site) {
    return Number(await site.rows(`select count(*) from rowgate.messages where status = 'retrying'`));
  },
};
