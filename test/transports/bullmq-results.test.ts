import { Redis } from 'ioredis';
import { expect, it, onTestFinished } from 'vitest';
import { recovery } from '../../src/store/migrations/006-recovery.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { eventually, TRAIL, trailSite, trailType, untilRows } from '../worker/trail-site.js';
import { clientOf, VERSIONS, type Version } from './bullmq-clients.js';

const STATUSES = 'select message_id, status from rowgate.messages order by 1';
const MAKE_DUE = 'update rowgate.message_records set due_at = now() where due_at is not null';

async function open(version: Version, types: object[], queueName = 't') {
  const site = await trailSite({ broker: 'bullmq', types });
  const queue = site.queue(queueName);
  const client = clientOf(version, serverUrl('redis'), queue);
  const redis = new Redis(serverUrl('redis'));
  onTestFinished(() => redis.disconnect());
  const job = (k: string, opts = {}, name = 't') => ({
    name,
    queueName: queue,
    data: { k },
    opts: { jobId: k, ...opts },
  });

  return { ...client, site, queue, redis, job, worker: await site.startWorker() };
}

describeWith(['postgres', 'redis'], "a BullMQ job's state", () => {
  it('is delayed while its message waits in Postgres, and then its result, across a crash', async () => {
    const type = trailType('t', { ifOrphan: 'retry', key: "'one'", retry: { attempts: 2, delays: ['1h'] } });
    const { site, queue, redis, bull, flows, job, worker, untilState, listenToEvents } = await open(5, [type]);
    await site.sql("insert into parent values ('behind'), ('parent')");
    await flows.add({ ...job('parent'), children: [job('head')] });
    const [behind] = await bull.addBulk([job('behind')]);
    const finished = behind?.waitUntilFinished(await listenToEvents()).then(() => site.rows(TRAIL));

    await untilState('behind', 'delayed');
    await untilState('head', 'delayed');
    await worker.kill();
    // The next worker need not wait for the lead to run out.
    await redis.del(`bull:${queue}:rowgate:leader`);
    await site.sql(MAKE_DUE);
    await site.startWorker();

    expect(await finished).toEqual([['behind']]);
    await untilState('head', 'failed');
    expect((await bull.getJob('head'))?.failedReason).toContain('Gave up after 2 attempts');
    expect(await bull.getJobState('parent')).toBe('waiting-children');

    await site.sql("insert into parent values ('head')");
    await site.cli(['dead', 'replay', '--all']);
    await untilState('parent', 'completed');
    expect(await bull.getJobState('head')).toBe('completed');
    await untilRows(site, TRAIL, ['behind', 'head', 'parent']);
  });

  it('follows a disabled type on a shared queue, and a message that no type took at first', async () => {
    const types = ['t', 'u'].map((name) => trailType(name, { queue: 'shared', accept: `$message.name = '${name}'` }));
    const { site, bull, job, worker, untilState, retry } = await open(4, types, 'shared');
    await worker.stop();
    await site.cli(['disable', 't']);
    const second = await site.startWorker();

    await bull.addBulk([job('held'), job('stray', {}, 'v'), job('retried', {}, 'v'), job('other', {}, 'u')]);
    await untilState('other', 'completed');
    await untilState('held', 'delayed');
    await untilState('stray', 'failed');
    await untilState('retried', 'failed');
    await second.stop();

    await site.write(
      'config/types/u.yaml',
      JSON.stringify({ ...types[1], queue: bull.name, accept: "$message.name <> 't'" }),
    );
    await retry('retried');
    await Promise.all([site.cli(['enable', 't']), site.cli(['dead', 'replay', '--id', 'stray']), site.startWorker()]);
    await untilState('held', 'completed');
    await untilState('stray', 'completed');
    await untilRows(site, 'select what from trail order by 1', ['held', 'other', 'retried', 'stray']);
    await untilRows(site, 'select message_id from rowgate.dead_letters', []);
  });

  it('is failed for an overdue retry that has died in Postgres, a second job with its id, and a discarded one', async () => {
    const type = trailType('t', { ifOrphan: 'retry', id: 'k', retry: { attempts: 2, delays: ['1h'] } });
    const { site, bull, job, untilState, retry } = await open(6, [type]);
    await bull.addBulk([job('late')]);
    await untilState('late', 'delayed');
    await site.sql('update rowgate.message_records set stored = true, due_at = now()');
    await untilRows(site, STATUSES, ['late dead']);

    await bull.promoteJobs();
    await bull.addBulk([job('late', { jobId: 'second' })]);
    await untilState('late', 'failed');
    await untilState('second', 'failed');

    await site.cli(['dead', 'discard', '--all']);
    await site.sql("insert into parent values ('late')");
    await retry('second');
    await untilState('second', 'failed');
    expect((await bull.getJob('second'))?.failedReason).toContain('discarded');
    expect(await site.rows(TRAIL)).toEqual([]);
  });

  it.each(VERSIONS)('replays the dead letter when version %i retries it, and releases its parent', async (version) => {
    const type = trailType('t', { ifOrphan: 'failed', ...(version === 5 && { id: 'k' }) });
    const { site, bull, flows, job, untilState, retry } = await open(version, [type]);
    await site.sql("insert into parent values ('parent')");
    await flows.add({ ...job('parent'), children: [job('child', { failParentOnFailure: true })] });
    await untilState('parent', 'failed');

    await retry('child');
    await untilRows(site, 'select actor, action, affected from rowgate.audit_log', ['BullMQ replay 1']);
    await untilState('child', 'failed');

    await site.sql("insert into parent values ('child')");
    await (version === 6 ? retry('child', 'failed', { resetAttemptsStarted: true }) : bull.retryJobs());
    await untilState('parent', 'completed');
    expect(await bull.getJobState('child')).toBe('completed');
    await untilRows(site, TRAIL, ['child', 'parent']);
  });

  it('stays failed when it is retried after a row of its dead letter has been mended', async () => {
    const { site, bull, job, untilState, retry } = await open(5, [trailType('t', { ifOrphan: 'failed' })]);
    await bull.addBulk([job('a')]);
    await untilState('a', 'failed');

    await site.sql(`insert into parent values ('a');
      insert into rowgate.rejections (type, key, row_number, data, reason, edited)
      select type, key, 1, '{"k": "b"}', '', true from rowgate.message_records
      on conflict (type, key, row_number) do update set edited = true`);
    await retry('a');
    await eventually(async () => (await bull.getJob('a'))?.failedReason).toContain('mended');
    await untilRows(site, STATUSES, ['a dead']);
    expect(await site.rows('select from rowgate.audit_log')).toEqual([]);
  });

  it.each([undefined, 'k'])('stays failed when it is retried with other data (id: %s)', async (id) => {
    const { site, bull, job, untilState, retry } = await open(5, [trailType('t', { ifOrphan: 'failed', id })]);
    const [edited] = await bull.addBulk([job('edited')]);
    await untilState('edited', 'failed');

    await site.sql("insert into parent values ('edited')");
    await edited?.updateData({ k: 'edited', more: 1 });
    await retry('edited');
    await eventually(async () => (await bull.getJob('edited'))?.failedReason).toContain('another body');
    expect(await site.rows(TRAIL)).toEqual([]);
  });

  it('follows the replay of a dead letter from before the upgrade', async () => {
    const { site, queue, redis, flows, job, worker, untilState } = await open(5, [
      trailType('t', { ifOrphan: 'failed' }),
    ]);
    await flows.add({ ...job('parent'), children: [job('child', { failParentOnFailure: true })] });
    await untilState('parent', 'failed');
    await worker.stop();

    await redis.hset(`bull:${queue}:parent`, 'rowgateDead', 1);
    const [addTickets] = recovery('rowgate').match(/update [^;]+/) ?? [];
    await site.sql(`update rowgate.message_records set tickets = null, reported = null; ${addTickets}`);

    await site.sql("insert into parent values ('child'), ('parent')");
    await Promise.all([site.cli(['dead', 'replay', '--all']), site.startWorker()]);
    await untilState('parent', 'completed');
    await untilRows(site, TRAIL, ['child', 'parent']);
  });
});
