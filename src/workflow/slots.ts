/** Lets so many go at once, in the order in which they asked. */
export class Slots {
  private readonly waiting: (() => void)[] = [];
  private served = 0;

  constructor(private free: number) {}

  async hold<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));

    try {
      return await work();
    } finally {
      this.passOn();
    }
  }

  private passOn(): void {
    const next = this.waiting[this.served++];
    if (next) next();
    else {
      this.free++;
      this.waiting.length = 0;
      this.served = 0;
    }
  }
}
