import { didYouMean } from '../../values/nearest.js';
import { FormulaError } from '../tree.js';
import { type BuiltIn, define } from './definition.js';

/** The name is written out, so that no message can choose a secret. */
export const SECRET: BuiltIn = define('SECRET(name)', ({ compiler }, name) => {
  const { secrets } = compiler.names;
  if (!secrets) throw new FormulaError('SECRET cannot be read here.', name.offset);
  if (name.kind !== 'literal' || typeof name.value !== 'string') {
    throw new FormulaError("Write the name of the secret in quotes, as in SECRET('PEPPER').", name.offset);
  }

  const value = secrets.get(name.value);
  if (value === undefined) {
    const advice = didYouMean(name.value, [...secrets.keys()]);
    throw new FormulaError(`"${name.value}" is not among the "secrets" of rowgate.yaml.${advice}`, name.offset);
  }

  compiler.markSensitive();
  return () => value;
});
