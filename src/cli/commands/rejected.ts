import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import type { Edited, Refused, RejectedEdit } from '../../admin/rejected-rows/mend-rejected.js';
import { UsageError } from '../../errors/usage-error.js';
import { formatOfPath } from '../../source/formats.js';
import type { ExportPage, RejectedSelection } from '../../store/rejections/selection.js';
import { cleanText } from '../../values/clean-text.js';
import { namedValues, positiveInteger, SHOWN_OPTION, shownHint, unlistedLines } from '../options.js';
import { counted, printResult, table } from '../output.js';
import { type ExportFormat, editPagesIn, exportText } from '../rejected-files.js';
import { perform, withAdmin } from '../with-admin.js';

const NONE = 'No rejected row matches.';
const LISTED_LENGTH = 80;

export function define(rejected: Command): void {
  choosing(rejected, 'list', 'List rejected rows, oldest first', list).option(
    '--limit <n>',
    'at most this many; 50 by default',
    positiveInteger,
  );

  choosing(rejected, 'export', 'Write the rejected rows of one type or static check, to be mended', exportRows)
    .addOption(new Option('--format <format>', "by default the file's, or else csv").choices(['csv', 'jsonl']))
    .option('--out <file>', 'the file to write; by default standard output');

  rejected
    .command('edit')
    .description('Change rejected rows, for "rowgate recycle" to run')
    .argument('[id]', 'the row, as "list" shows it')
    .option('--set <field=value...>', 'give fields values; an empty one is NULL', namedValues('field=value'))
    .option('--unset <fields...>', 'remove fields, or the "#fault" of a row that has been mended')
    .option('--data <json>', 'replace the whole row')
    .option(
      '--if-version <n>',
      'the version that "list" showed; needed once another person has mended the row',
      positiveInteger,
    )
    .option('--file <export>', 'take the changes from a mended export')
    .action((id, options, command) => edit(command, id, options));

  choosing(rejected, 'discard', 'Give up rejected rows', discard)
    .option('--all', 'every rejected row')
    .option(...SHOWN_OPTION);
}

function choosing<Options>(
  rejected: Command,
  name: string,
  summary: string,
  act: (command: Command, choice: RejectedSelection & Options) => Promise<void>,
): Command {
  return rejected
    .command(name)
    .description(summary)
    .option('--type <name>', 'of this type or static check')
    .option('--id <ids...>', 'with these ids, as "list" shows them')
    .option('--message <id>', 'of the message or load with this id')
    .option('--check <name>', 'that broke this check or constraint')
    .option('--search <text>', 'with this text in the reason or the row')
    .action(({ id, message, ...choice }, command) => act(command, { ...choice, ids: id, messageId: message }));
}

async function list(command: Command, choice: RejectedSelection): Promise<void> {
  const result = await perform(command, 'listRejected', choice);
  const { total, rows } = result;

  const cells = rows.map(({ id, version, type, messageId, source, row, line, reason, data }) => {
    const texts = [reason, data].map((text) => cleanText(text, LISTED_LENGTH));
    return [id, version, type, messageId, source, row, line, ...texts];
  });
  const lines =
    total === 0
      ? [NONE]
      : table(['ID', 'VERSION', 'TYPE', 'MESSAGE', 'SOURCE', 'ROW', 'LINE', 'REASON', 'DATA'], cells);
  if (total > rows.length) lines.push('', `The oldest ${rows.length} of ${total}. --limit shows more.`);
  if (total > 0) lines.push('', shownHint('discard', result));
  printResult(command, result, lines);
}

async function exportRows(
  command: Command,
  { format, out, type, ...choice }: RejectedSelection & { format?: ExportFormat; out?: string },
): Promise<void> {
  if (type === undefined) throw new UsageError('Name the type or the static check with --type.');

  await withAdmin(command, async (admin) => {
    const pageAfter = (after: string | undefined) => admin('exportRejected', { ...choice, type, after });
    const first = await pageAfter(undefined);
    if (first.rows.length === 0) throw new Error(NONE);

    let exported = 0;
    async function* pages(): AsyncIterable<ExportPage> {
      for (let page = first; page.rows.length > 0; page = await pageAfter(page.rows.at(-1)?.id)) {
        exported += page.rows.length;
        yield page;
      }
    }

    const text = exportText(pages(), format ?? (out && formatOfPath(out) === 'jsonl' ? 'jsonl' : 'csv'));
    if (out === undefined) return pipeline(text, process.stdout, { end: false });

    // The rows may hold sensitive values.
    await pipeline(text, createWriteStream(out, { mode: 0o600 }));
    printResult(command, { exported }, [`Wrote ${counted(exported, 'rejected row')} to ${out}.`]);
  });
}

async function edit(
  command: Command,
  id: string | undefined,
  { file, ifVersion, ...change }: Omit<RejectedEdit, 'id'> & { file?: string; ifVersion?: number },
): Promise<void> {
  const hasChange = Object.keys(change).length > 0;
  if (file === undefined ? id === undefined || !hasChange : id !== undefined || hasChange) {
    throw new UsageError('Give the id of a row with --set, --unset or --data, or give only --file.');
  }

  let changed = 0;
  const problems: string[] = [];
  // A file may name a row twice, and its own first edit is no conflict for its second.
  const mends = new Map<string | undefined, number>();

  function note(rowId: string | undefined, result: Edited | Refused): void {
    if ('refusal' in result) {
      problems.push(`Row ${rowId} was not changed: ${result.refusal}`);
    } else if (result.changed) {
      changed++;
      mends.set(rowId, (mends.get(rowId) ?? 0) + 1);
      if (result.error) problems.push(`Row ${rowId} will be rejected again: ${result.error}`);
    }
  }

  await withAdmin(command, async (admin) => {
    if (file === undefined)
      return note(id, await admin('editRejected', { ...change, id: id as string, version: ifVersion }));

    for await (const edits of editPagesIn(file)) {
      const current = edits.map((each) => ({ ...each, version: (each.version ?? 1) + (mends.get(each.id) ?? 0) }));
      const { results } = await admin('editManyRejected', { edits: current });
      for (const [index, result] of results.entries()) note(edits[index]?.id, result);
    }
  });

  const next = changed > 0 ? ' "rowgate recycle TYPE" runs them again.' : '';
  printResult(command, { changed, problems }, [`Changed ${counted(changed, 'rejected row')}.${next}`, ...problems]);
  if (problems.length > 0) process.exitCode = 1;
}

async function discard(command: Command, choice: RejectedSelection): Promise<void> {
  const result = await perform(command, 'discardRejected', choice);

  printResult(command, result, [
    result.discarded > 0 ? `Discarded ${counted(result.discarded, 'rejected row')}.` : NONE,
    ...unlistedLines(result),
  ]);
  if (result.discarded === 0) process.exitCode = 1;
}
