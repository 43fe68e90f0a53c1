// The reference: each message by itself, with real commits and rollbacks, and none of Rowgate's code.

class Failure extends Error {}

export async function runOneAtATime(client, commit, steps, messages) {
  const statuses: string[] = [];
  const errors: string[] = [];

  await client.query('begin');
  for (const [index, rows] of messages.entries()) {
    const log = (row, step, severity) => errors.push(`m${index} row ${row} ${step ?? '-'} ${severity}`);
    statuses.push(await new Job(client, commit, log).run(steps, rows));
  }
  await client.query('commit');
  return { statuses, errors };
}

class Job {
  row: any;
  constructor(
    readonly client,
    readonly level,
    readonly log,
  ) {}

  async run(steps, rows) {
    let rejected = false;

    for (const [index, fields] of rows.entries()) {
      const row = { fields, number: index + 1, results: {}, errors: [] as any[], end: undefined as any };
      this.row = row;
      await this.runSteps(steps);

      const whole = this.level === 'message';
      const spoils = () => whole && (row.errors.length > 0 || (row.end && row.end.status !== 'success'));
      if (!spoils() && (!whole || row.end || index === rows.length - 1)) await this.commit(undefined);
      if (spoils()) {
        await this.client.query('rollback and chain');
        if (!row.end || row.end.status === 'success') row.end = { status: 'failed', step: row.errors[0] };
      }

      for (const step of row.errors) this.log(row.number, step, 'error');
      rejected ||= row.errors.length > 0;
      if (!row.end) continue;

      if (row.end.status !== 'retry') this.log(row.number, row.end.step, 'fatal');
      return { success: 'succeeded', failed: 'dead', retry: 'retrying' }[row.end.status];
    }
    return rejected ? 'dead' : 'succeeded';
  }

  async commit(step) {
    try {
      await this.client.query('commit');
      return true;
    } catch {
      this.row.errors.push(step);
      if (this.row.end?.status === 'success') this.row.end = undefined;
      return false;
    } finally {
      await this.client.query('begin');
    }
  }

  /** False if the row has stopped. */
  async runSteps(steps) {
    for (let index = 0; index < steps.length; ) {
      const step = steps[index];
      const rule = step.kind === 'forEach' ? await this.loop(step) : step.on[await this.outcomeOf(step)];
      if (!rule) return false;

      if (rule.log) this.row.errors.push(step.name);
      if (['success', 'failed', 'retry'].includes(rule.action)) this.row.end = { status: rule.action, step: step.name };

      if (rule.transaction === 'rollback') await this.client.query('rollback and chain');
      else if ((rule.transaction === 'commit' || this.level === 'step') && !(await this.commit(step.name)))
        return false;

      if (rule.action === 'continue') index++;
      else if (rule.action === 'goto') index = steps.findIndex(({ name }) => name === rule.target);
      else return false;
    }
    return true;
  }

  async loop(step) {
    for (const item of this.row.fields.items) {
      this.row.item = item;
      for (const { name } of step.steps) delete this.row.results[name];
      if (!(await this.runSteps(step.steps))) return undefined;
    }
    return { action: 'continue' };
  }

  async outcomeOf(step) {
    await this.client.query('savepoint step');
    try {
      const { count, first } = await this.perform(step);
      this.row.results[step.name] = { count, first };
      return ['zero', 'one'][count] ?? 'many';
    } catch (error: any) {
      if (!(error instanceof Failure) && !/^2[23]/.test(error.code)) throw error;
      await this.client.query('rollback to step');
      this.row.results[step.name] = { count: 0 };
      return 'failure';
    }
  }

  valueOf(value, target?) {
    if (value.field) return this.row.fields[value.field];
    if (value.item) return this.row.item;
    if (value.bump) return (target?.v ?? 0) + 1;

    const result = this.row.results[value.step];
    return (value.count ? result?.count : result?.first?.[value.seen]) ?? null;
  }

  valuesOf(values, target?) {
    return Object.fromEntries(Object.entries(values).map(([column, value]) => [column, this.valueOf(value, target)]));
  }

  async insert(table, values) {
    const places = Object.keys(values).map((_, index) => `$${index + 1}`);
    await this.client.query(`insert into ${table} (${Object.keys(values)}) values (${places})`, Object.values(values));
    return { count: 1, first: undefined };
  }

  async perform(step) {
    const { table, kind } = step;
    if (kind === 'insert') return this.insert(table, this.valuesOf(step.set));

    const match = this.valuesOf(step.match);
    if (kind === 'upsert' && Object.values(match).includes(null)) throw new Failure();

    const where = Object.keys(match).map((column, index) => `${column} = $${index + 1}`);
    const text = `select ctid, * from ${table} where ${where.join(' and ')} order by k, v`;
    const { rows } = await this.client.query(text, Object.values(match));

    if (kind === 'seek') return { count: rows.length, first: rows[0] };
    if (kind === 'upsert' && rows.length === 0) return this.insert(table, { ...match, ...this.valuesOf(step.set) });
    if (rows.length > 1 && !step.multiple) throw new Failure();

    const targets = rows.filter(({ v }) => step.onlyIfBelow === undefined || (v !== null && v < step.onlyIfBelow));
    for (const target of targets) {
      const [[column, value] = []] = Object.entries(this.valuesOf(step.set, target));
      if (kind === 'delete') await this.client.query(`delete from ${table} where ctid = $1`, [target.ctid]);
      else await this.client.query(`update ${table} set ${column} = $2 where ctid = $1`, [target.ctid, value]);
    }
    return { count: targets.length, first: undefined };
  }
}
