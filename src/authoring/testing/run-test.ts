import { DefinitionError } from '../../definition/definition-error.js';
import type { Location } from '../../definition/step.js';
import { errorText } from '../../errors/error-text.js';
import { checkExpectation, unexpectedFailures } from './check-expectations.js';
import type { SentMessage } from './deliveries.js';
import { performEvent } from './perform-event.js';
import type { TestCase, TestEvent } from './test-case.js';
import type { Testbed } from './testbed.js';

/** One way in which a test failed. */
export interface Failure {
  readonly location: Location;
  readonly message: string;
  readonly details: readonly string[];
}

/** Runs a test on a testbed that has been reset. It has passed if there is no failure. */
export async function runTest(testbed: Testbed, test: TestCase): Promise<Failure[]> {
  const failures: Failure[] = [];
  const events = new Map<SentMessage, TestEvent>();
  let location = test.location;

  try {
    for (const given of test.given) {
      location = given.location;
      await testbed.insert(given.table, given.rows);
    }

    for (const event of test.events) {
      location = event.location;
      const sent = await performEvent(testbed, event);
      if (sent) events.set(sent, event);
    }

    location = test.location;
    await testbed.retry((sent) => !isToStop(sent, events.get(sent)));
    for (const [sent, event] of events) failures.push(...checkEnding(sent, event));
    failures.push(...unexpectedFailures(testbed, test));

    for (const expectation of test.expectations) {
      location = expectation.location;
      failures.push(...(await checkExpectation(testbed, expectation)));
    }
  } catch (error) {
    const problems = error instanceof DefinitionError ? error.problems : [{ location, message: errorText(error) }];
    failures.push(...problems.map((problem) => ({ ...problem, details: [] })));
  }
  return failures;
}

/** A message that is expected to be retrying at the end is not retried to its death. */
function isToStop({ statuses }: SentMessage, event: TestEvent | undefined): boolean {
  const expected = [event?.status].flat();
  return expected.at(-1) === 'retry' && statuses.length >= expected.length;
}

function checkEnding(sent: SentMessage, { kind, subject, location, status, type, reason }: TestEvent): Failure[] {
  const history = sent.statuses.length > 0 ? sent.statuses : [sent.status];
  const [wanted, found] = typeof status === 'string' ? [status, sent.status] : [status.join(', '), history.join(', ')];
  const details = sent.reason === undefined ? [] : [`Reason: ${sent.reason}`];
  const failure = (text: string) => [{ location, message: `${kind} ${subject}: ${text}`, details }];

  if (type !== undefined && type !== sent.type)
    return failure(`expected ${type} to accept it, found ${sent.type ?? 'none'}`);
  if (wanted !== found) return failure(`expected ${wanted}, found ${found}`);
  if (reason !== undefined && !sent.reason?.includes(reason)) return failure(`expected a reason with "${reason}"`);
  return [];
}
