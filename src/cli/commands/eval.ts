import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { evaluateInWorkflow, evaluateOn, evaluateWith } from '../../authoring/evaluate.js';
import { typeNamed, workflowNamed } from '../../definition/config.js';
import { loadConfig } from '../../definition/load.js';
import { errorText } from '../../errors/error-text.js';
import { UsageError } from '../../errors/usage-error.js';
import { contentTypeOf, incomingOf } from '../../origins/messages/incoming.js';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import { describeJsonFault } from '../../values/json/json-fault.js';
import { isObject, type Value, type ValueObject } from '../../values/value.js';
import { globalOptions } from '../options.js';
import { printLines } from '../output.js';
import { readInput } from '../read-input.js';

interface EvalOptions {
  readonly with?: ValueObject;
  readonly type?: string;
  readonly file?: string;
  readonly workflow?: string;
}

export function define(command: Command): void {
  command
    .argument('<formula>')
    .addOption(new Option('--with <json>', 'an object that holds the fields').argParser(objectIn).conflicts('type'))
    .option('--type <type>', 'read the fields and variables of this type')
    .addOption(
      new Option('--workflow <name>', "read this workflow's variables and tasks, which --with can set").conflicts(
        'type',
      ),
    )
    .option('--file <file>', 'a message of that type, or - for standard input')
    .action(async (formula: string, options: EvalOptions) => {
      printLines((await evaluate(command, formula, options)).map(stringifyJson));
    });
}

async function evaluate(command: Command, formula: string, options: EvalOptions): Promise<Value[]> {
  const { type, file, workflow } = options;
  if ((type === undefined) !== (file === undefined)) throw new UsageError('--type and --file go together.');

  const { config: dir } = globalOptions(command);
  const needsConfig =
    (type ?? workflow) !== undefined || existsSync(dir) || command.getOptionValueSourceWithGlobals('config') === 'cli';
  const config = needsConfig ? await loadConfig(dir, process.env) : undefined;
  const settings = { timezone: config?.settings.timezone ?? 'UTC', functions: config?.extensions.functions };
  if (config && workflow !== undefined) {
    return [evaluateInWorkflow(formula, workflowNamed(config, workflow), options.with ?? {}, settings)];
  }
  if (!config || type === undefined || file === undefined) return [evaluateWith(formula, options.with ?? {}, settings)];

  const incoming = incomingOf(await readInput(file), { name: type, contentType: contentTypeOf(file) });
  return evaluateOn(formula, typeNamed(config, type), incoming, settings);
}

function objectIn(text: string): ValueObject {
  let value: Value;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new InvalidArgumentError(error instanceof SyntaxError ? describeJsonFault(text) : errorText(error));
  }

  if (!isObject(value)) throw new InvalidArgumentError('It must be an object, such as {"price": 4.35}.');
  return value;
}
