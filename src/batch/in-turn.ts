import type { Step } from '../definition/step.js';
import { NOTHING, type Reply, TimedOut } from '../engine/requests.js';
import { decode } from './decode.js';
import { failureOf } from './failure.js';
import type { Group } from './group.js';
import type { Runner } from './runner.js';
import type { Answer } from './send.js';

const UNSEEN: Reply = { ...NOTHING, count: 1, wrote: true };

/** Runs a group's rows one after another. A statement whose result nothing reads is not waited for. */
export async function runInTurn(group: Group): Promise<void> {
  const { session, runners } = group;
  let last: Promise<unknown> = Promise.resolve();
  let trouble: { runner: Runner; error: unknown; step: Step } | undefined;

  // Scripts that come before any statement start now, and so run side by side.
  for (const runner of runners) runner.advance();
  await session.outlast(Promise.all(runners.map(({ request }) => request?.kind === 'wait' && request.until)));

  for (const runner of runners) {
    for (let { request } = runner; request && !trouble; { request } = runner) {
      if (request.kind === 'wait') {
        await session.outlast(request.until);
        runner.advance();
        continue;
      }

      group.save();
      const { step } = request;
      const answered = session.send([runner.elements]).catch((error: unknown) => {
        trouble ??= { runner, error, step };
      });
      last = answered;

      const stepPlan = session.plan.steps[step.slot];
      if (stepPlan?.blind) runner.advance(UNSEEN);
      else {
        const answers = await answered;
        if (answers) runner.advance(decode(session.plan, request, answers[0] as Answer));
      }
    }

    group.check(runner);
    if (trouble || group.spoiled) break;
  }

  await last;
  if (!trouble) return;

  const failure = failureOf(session, trouble.step, trouble.error);
  if (failure instanceof TimedOut) throw trouble.error;
  group.blame(trouble.runner);
}
