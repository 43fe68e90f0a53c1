import type { Command } from 'commander';
import { contentTypeOf } from '../../origins/messages/incoming.js';
import { describeTrace } from '../../origins/trace/describe-trace.js';
import { namedValues } from '../options.js';
import { printResult } from '../output.js';
import { readInput } from '../read-input.js';
import { withAnyDatabase } from '../with-admin.js';

interface TraceOptions {
  readonly id?: string;
  readonly name?: string;
  readonly routingKey?: string;
  readonly contentType?: string;
  readonly header?: Record<string, string>;
}

export function define(command: Command): void {
  command
    .argument('<type>')
    .argument('<file>', 'the body of one message, or - for standard input')
    .option('--id <id>', "the broker's id of the message")
    .option('--name <name>', 'what $message.name reads (default: the type)')
    .option('--routing-key <key>', 'what $message.routingKey reads')
    .option('--header <name=value>', 'a header; may be repeated', namedValues('name=value'))
    .option('--content-type <type>', "default: what the file's extension names")
    .action(trace);
}

async function trace(
  type: string,
  file: string,
  { header, ...options }: TraceOptions,
  command: Command,
): Promise<void> {
  const body = (await readInput(file)).toString('base64');
  const message = { contentType: contentTypeOf(file), ...options, headers: header };

  await withAnyDatabase(command, async (admin, where) => {
    const result = await admin('traceBytes', { type, body, ...message });

    printResult(command, result, [...describeTrace(result), `It ran on ${where}, and was rolled back.`]);
    if (result.status !== 'success') process.exitCode = 1;
  });
}
