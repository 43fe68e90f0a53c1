import { type Command, InvalidArgumentError } from 'commander';

export interface GlobalOptions {
  readonly config: string;
  readonly json?: boolean;
}

export function globalOptions(command: Command): GlobalOptions {
  return command.optsWithGlobals<GlobalOptions>();
}

export function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above 0.');
}

export function positiveNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

/** Ties a change to the list that its user has seen. */
export const SHOWN_OPTION = [
  '--shown <token>',
  'only those that "list" counted, by the token that it printed',
] as const;

export function shownHint(change: string, { total, shown }: { total: number; shown: string }): string {
  return `To ${change} only ${total === 1 ? 'this one' : `these ${total}`}, give the same filters and --shown ${shown}`;
}

export function unlistedLines({ unlisted }: { readonly unlisted: number }): string[] {
  return unlisted > 0 ? [`Left alone, because they came after the list: ${unlisted}.`] : [];
}

/** Gathers the values of an option that may be repeated, such as `--set name=value`. */
export function namedValues(form: string) {
  return (text: string, earlier: Readonly<Record<string, string>> = {}): Record<string, string> => {
    const equals = text.indexOf('=');
    if (equals < 1) throw new InvalidArgumentError(`Write it as ${form}.`);
    return { ...earlier, [text.slice(0, equals)]: text.slice(equals + 1) };
  };
}
