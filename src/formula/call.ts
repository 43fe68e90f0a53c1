import { errorText } from '../errors/error-text.js';
import { fromNative } from '../values/json/native.js';
import { didYouMean } from '../values/nearest.js';
import { ValueError } from '../values/value.js';
import type { Evaluate } from './compiled.js';
import type { BuiltIn, CallCompiler, FormulaResult, ResultKind } from './functions/definition.js';
import { SECRET } from './functions/secret.js';
import { BUILT_INS, findBuiltIn } from './functions/table.js';
import { FormulaError, type NodeOf } from './tree.js';

const PLACES: Readonly<Record<ResultKind, string>> = { keep: 'a value in "set"', steering: 'a step\'s "when"' };

/** What SQL dialects and spreadsheets call the built-in functions. */
const OTHER_NAMES: ReadonlyMap<string, string> = new Map([
  ['LENGTH', 'LEN'],
  ['SUBSTR', 'MID'],
  ['SUBSTRING', 'MID'],
  ['REPLACE', 'SUBSTITUTE'],
  ['CONCATENATE', 'CONCAT'],
  ['INITCAP', 'PROPER'],
  ['NVL', 'COALESCE'],
  ['IFNULL', 'COALESCE'],
  ['DECODE', 'SWITCH'],
  ['TO_NUMBER', 'VALUE'],
  ['TO_TIMESTAMP', 'TO_DATE'],
  ['GETDATE', 'NOW'],
  ['LEAST', 'MIN'],
  ['GREATEST', 'MAX'],
]);

export function compileCall(
  node: NodeOf<'call'>,
  compiler: CallCompiler,
  allowed: ResultKind | undefined,
): Evaluate<FormulaResult> {
  const builtIn = findBuiltIn(node.name);
  // Extensions may have had a function of this name since before it was built in.
  const isUsers =
    builtIn === SECRET && Object.keys(compiler.names.functions ?? {}).some((name) => /^secret$/i.test(name));
  if (!builtIn || isUsers) return compileUserCall(node, compiler);

  checkArity(builtIn, node);
  if (builtIn.gives && builtIn.gives !== allowed) {
    throw new FormulaError(
      `${node.name.toUpperCase()} can only be the result of ${PLACES[builtIn.gives]}.`,
      node.offset,
    );
  }
  if (builtIn.volatile) compiler.log.add({ volatile: true, perDelivery: true });

  return builtIn.compile(
    {
      compiler,
      timezone: compiler.names.timezone,
      value: (arg) => compiler.value(arg),
      result: (arg) => compiler.result(arg, allowed),
    },
    ...node.args,
  );
}

function checkArity({ least, most, signature }: BuiltIn, { name, args, offset }: NodeOf<'call'>): void {
  if (args.length >= least && args.length <= most) return;

  const range = most === least ? least : Number.isFinite(most) ? `${least} to ${most}` : `${least} or more`;
  const takes = `${name.toUpperCase()} takes ${range} argument${range === 1 ? '' : 's'}`;
  throw new FormulaError(`${takes}, not ${args.length}: ${signature}.`, offset);
}

function compileUserCall({ name, args, offset }: NodeOf<'call'>, compiler: CallCompiler): Evaluate {
  const functions = compiler.names.functions ?? {};
  const known = Object.keys(functions);
  const declared = known.includes(name) ? name : known.find((other) => other.toUpperCase() === name.toUpperCase());
  const userFunction = declared === undefined ? undefined : functions[declared];
  if (!userFunction) {
    const builtIn = BUILT_INS.flatMap((definition) => definition.names);
    const advice = didYouMean(OTHER_NAMES.get(name.toUpperCase()) ?? name, [...known, ...builtIn]);
    throw new FormulaError(`Unknown function "${name}".${advice}`, offset);
  }

  compiler.log.add({ volatile: true });
  const evaluators = args.map((arg) => compiler.value(arg));

  return (scope) => {
    const values = evaluators.map((evaluate) => evaluate(scope));
    try {
      const result = userFunction(...values);
      // A promise is refused below. Were it then to reject unheard, that would end the process.
      if (result instanceof Promise) result.catch(() => {});
      return fromNative(result);
    } catch (error) {
      throw new ValueError(`${declared}: ${errorText(error)}`);
    }
  };
}
