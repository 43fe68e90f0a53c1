/** A call stopped part of the way. Unconfirmed messages may have arrived, so send them again with the same ids. */
export class PublishError extends Error {
  override readonly name: string = 'PublishError';

  constructor(
    message: string,
    /** How many of the call's messages, from its first, the broker did confirm. */
    readonly confirmed: number,
    /** The ids of those after them that were sent. Any others were not sent. */
    readonly unconfirmedIds: readonly string[],
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
