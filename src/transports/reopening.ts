import { BrokerError } from './transport.js';

/** A connection or a channel that is opened when first needed, and again after it has been lost. */
export class Reopening<T> {
  private current: Promise<T> | undefined;
  private ended = false;

  constructor(private readonly open: (onLost: () => void) => Promise<T>) {}

  get(): Promise<T> {
    if (this.ended) return Promise.reject(new BrokerError('The connection to the broker has been closed.'));
    if (this.current) return this.current;

    const forget = () => {
      if (this.current === opening) this.current = undefined;
    };
    const opening = this.open(forget);
    opening.catch(forget);
    this.current = opening;
    return opening;
  }

  /** What is open, or is being opened. It opens nothing. */
  async present(): Promise<T | undefined> {
    return this.current?.catch(() => undefined);
  }

  /** Opens no more, and gives what is open for the caller to close. */
  end(): Promise<T | undefined> {
    this.ended = true;
    return this.present();
  }
}
