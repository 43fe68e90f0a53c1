import { afterAll, describe, expect, test } from 'vitest';
import { useTestbed } from '../../src/vitest.js';
import { temporaryFolder } from '../support/folder.js';
import { trigger } from './support.js';

const FILES = {
  'schema.sql': `create /* for names */ extension citext;
    do $$ begin create extension if not exists "uuid-ossp"; end $$;
    create table trail (k citext, id uuid default uuid_generate_v4());
    create table copies (k text);
    ${trigger('keep', 'after insert', 'trail', "execute 'insert into copies values ($1)' using new.k")}`,
  'types/mark.yaml': `
    type: mark
    timezone: Asia/Tokyo
    source: { fields: { k: text } }
    steps: [{ name: mark, insert: trail, set: { k: k } }]`,
};

describe('the embedded database', async () => {
  const testbed = await useTestbed({ config: temporaryFolder(afterAll, FILES) });

  test('runs a type with dynamic SQL, and keeps its own settings', async () => {
    await testbed.send('mark', [{ k: 'a' }, { k: 'b' }]);
    await testbed.send('mark', { k: 'c' });

    expect(await testbed.query('select k from copies order by 1')).toEqual([{ k: 'a' }, { k: 'b' }, { k: 'c' }]);
    expect(await testbed.query('show timezone')).toEqual([{ TimeZone: 'UTC' }]);
  });
});
