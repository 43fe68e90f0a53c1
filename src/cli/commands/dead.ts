import type { Command } from 'commander';
import type { MessageDetail } from '../../admin/messages/show-message.js';
import type { DeadChange } from '../../store/dead-letters/dead-selection.js';
import type { DeadLetter } from '../../store/dead-letters/find-dead.js';
import { cleanText } from '../../values/clean-text.js';
import { positiveInteger, positiveNumber, SHOWN_OPTION, shownHint, unlistedLines } from '../options.js';
import { counted, printResult, table } from '../output.js';
import { ProgressBar } from '../progress-bar.js';
import { perform } from '../with-admin.js';

const NONE = 'No dead letter matches.';
const LISTED_REASON_LENGTH = 120;

const BODY_HEADINGS: Record<MessageDetail['bodyForm'], string> = {
  exact: 'Body:',
  decoded: 'Body, as its decoder reads it:',
  masked: 'Body, with sensitive values masked:',
  rows: 'Rows, with sensitive values masked:',
  withheld: 'The body cannot be read, so its sensitive values cannot be masked. The view dead_letters has it.',
  fields: 'The fields that are known to be safe:',
  hidden: 'The body is withheld.',
  none: 'No body is kept.',
};

export function define(dead: Command): void {
  choosing(dead, 'list', 'List dead letters, newest first (50 unless --limit says otherwise)', list);
  choosing(dead, 'show', 'Show dead letters with their errors and bodies (10 unless --limit says otherwise)', show);

  choosing(dead, 'replay', 'Have the workers run dead letters again, oldest first', replay)
    .option('--all', 'every dead letter')
    .option(...SHOWN_OPTION)
    .option('--rate <n>', 'at most this many a second', positiveNumber);

  choosing(dead, 'discard', 'Give up dead letters, and erase their bodies', discard)
    .option('--all', 'every dead letter')
    .option(...SHOWN_OPTION)
    .option('--rate <n>', 'this many a second, showing progress', positiveNumber);
}

function choosing(
  dead: Command,
  name: string,
  summary: string,
  act: (command: Command, choice: DeadChange) => Promise<void>,
): Command {
  return dead
    .command(name)
    .description(summary)
    .option('--type <type>', 'of this type')
    .option('--id <ids...>', 'with these message ids')
    .option('--search <text>', 'with this text in the id, reason or body')
    .option('--since <when>', 'that died since a time (2027-01-31T08:00:00Z) or within an age (2h)')
    .option('--before <when>', 'that died before a time, or longer ago than an age')
    .option('--limit <n>', 'at most this many', positiveInteger)
    .action(({ id, ...choice }, command) => act(command, { ...choice, ids: id }));
}

async function list(command: Command, choice: DeadChange): Promise<void> {
  const result = await perform(command, 'listDead', choice);
  const { total, deadLetters } = result;

  const lines = total === 0 ? [NONE] : table(['DIED', 'TYPE', 'ID', 'ATTEMPTS', 'REASON'], deadLetters.map(cellsOf));
  if (total > deadLetters.length) lines.push('', `The newest ${deadLetters.length} of ${total}. --limit shows more.`);
  if (total > 0) lines.push('', shownHint('replay or discard', result));
  printResult(command, result, lines);
}

async function show(command: Command, choice: DeadChange): Promise<void> {
  const result = await perform(command, 'showDead', choice);
  printOutcome(command, result, result.deadLetters.length, result.deadLetters.flatMap(describe));
}

async function replay(command: Command, choice: DeadChange): Promise<void> {
  const result = await perform(command, 'replayDead', choice);
  const pace = choice.rate ? `, ${choice.rate} a second` : '';
  const line = `Handed ${counted(result.replayed, 'dead letter')} back to the workers${pace}.`;
  const mended = `Left alone, because "rowgate recycle" is to run their mended rows: ${result.mended}.`;
  printOutcome(
    command,
    result,
    result.replayed,
    [line],
    [...unlistedLines(result), ...(result.mended ? [mended] : [])],
  );
}

async function discard(command: Command, choice: DeadChange): Promise<void> {
  const bar = new ProgressBar();
  const onProgress = (done: number, total: number) => bar.draw(`discarding: ${done} of ${total}`, done / total);

  const result = await perform(command, 'discardDead', { ...choice, onProgress }).finally(() => bar.clear());
  printOutcome(
    command,
    result,
    result.discarded,
    [`Discarded ${counted(result.discarded, 'dead letter')}. Work that had committed stays.`],
    unlistedLines(result),
  );
}

/** Finding nothing to act on is a failure, so that a script notices a misspelt type or id. */
function printOutcome(command: Command, result: unknown, count: number, lines: string[], notes: string[] = []): void {
  printResult(command, result, count === 0 && notes.length === 0 ? [NONE] : [...lines, ...notes]);
  if (count === 0) process.exitCode = 1;
}

function cellsOf({ deadAt, type, id, attempts, reason }: DeadLetter): unknown[] {
  return [deadAt.replace(/\.\d+/, ''), type, id, attempts, cleanText(reason, LISTED_REASON_LENGTH)];
}

function describe(letter: MessageDetail): string[] {
  const errors = letter.errors.map(({ attempt, row, step, code, message }) => [attempt, row, step, code, message]);
  const errorLines = errors.length > 0 ? table(['ATTEMPT', 'ROW', 'STEP', 'CODE', 'ERROR'], errors) : [];

  return [
    `${letter.type} ${letter.id}`,
    `Died ${letter.updatedAt}, after ${counted(letter.attempts, 'attempt')}`,
    `Reason: ${letter.reason}`,
    ...(letter.partlyApplied ? ['Part of it has committed. That work stays, and will not run again.'] : []),
    ...errorLines.map((line) => `  ${line}`),
    letter.bodyEncoding === 'utf8' ? BODY_HEADINGS[letter.bodyForm] : 'Body, in base64:',
    ...(letter.body?.split(/\r?\n/) ?? []).map((line) => `  ${line}`),
    '',
  ];
}
