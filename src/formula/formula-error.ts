/** A formula that cannot be compiled. */
export class FormulaError extends Error {
  override readonly name: string = 'FormulaError';

  /** @param offset where in the formula's text, from 0 */
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}
