import { runCheck } from '../../checks/run-check.js';
import type { StaticCheck } from '../../definition/check.js';
import { typeNamed } from '../../definition/type-named.js';
import { runType } from '../../origins/loads/run-type.js';
import { recycle } from '../../origins/rejected/recycle.js';
import { addRun } from '../../store/workflows/runs.js';
import { finishRun } from '../../workflow/run-workflow.js';
import type { SentMessage } from './deliveries.js';
import type { TestEvent } from './test-case.js';
import type { Testbed } from './testbed.js';

interface Ending {
  readonly status: 'success' | 'failed';
  readonly reason?: string | undefined;
}

/** Gives what became of the event, if it has a status. */
export async function performEvent(testbed: Testbed, event: TestEvent): Promise<SentMessage | undefined> {
  const { kind, subject } = event;
  if (kind === 'send') return testbed.send(subject, event.body, event.options);
  if (kind === 'enable') return void (await testbed.enable(subject));
  if (kind === 'sql') return void (await testbed.db.transaction((transaction) => transaction.query(subject)));

  const { status, reason } = await runCommand(testbed, event);
  await testbed.relay();
  return { type: undefined, status, statuses: [status], reason };
}

async function runCommand({ db, config }: Testbed, { kind, subject, file, options }: TestEvent): Promise<Ending> {
  if (kind === 'recycle') return recycle(db, typeNamed(config, subject));

  if (kind === 'check') {
    const { counts, rejected } = await runCheck(db, config.checks.find(({ name }) => name === subject) as StaticCheck);
    const broken = counts.filter(({ errors }) => errors > 0).map(({ name }) => name);
    return rejected === 0 ? { status: 'success' } : { status: 'failed', reason: `Rows break ${broken.join(', ')}.` };
  }

  const workflow = config.workflows.find(({ name, isType }) => name === subject && !isType);
  if (!workflow) return runType(db, config, typeNamed(config, subject), { file, id: options.id });

  const id = await addRun(db, db.schema, { workflow: subject, startedBy: 'command', variables: {}, reserved: true });
  const { status, reason } = await finishRun({ db, config, signal: new AbortController().signal }, workflow, id);
  return { status: status === 'SUCCEEDED' ? 'success' : 'failed', reason };
}
