import { expect, onTestFinished, test } from 'vitest';
import { errorText } from '../../src/errors/error-text.js';
import { openDatabase } from '../../src/postgres/database.js';
import { makeCertificate } from '../support/certificate.js';
import { startLocalServer } from '../support/launch/local-server.js';
import { describeWith, serverUrl } from '../support/servers.js';

/** The database's name and whether the link is encrypted, or the error. */
async function connect(url: string): Promise<string> {
  try {
    const db = openDatabase(url, { schema: 'rowgate' });
    onTestFinished(() => db.close());
    const { rows } = await db.query('select current_database(), ssl from pg_stat_ssl where pid = pg_backend_pid()');
    return Object.values(rows[0]).join(' ');
  } catch (error) {
    return errorText(error);
  }
}

describeWith(['postgres'], 'a URL that psql takes', () => {
  test('verifies the server in every mode that encrypts, and says how to trust a private authority', async () => {
    const { key, certificate } = await makeCertificate();
    const args = ['--ssl=on', `--ssl_key_file=${key}`, `--ssl_cert_file=${certificate}`];
    const server = await startLocalServer('postgres', { durable: false, args });
    onTestFinished(() => server.remove());
    const trusting = `sslrootcert=${certificate}`;
    const byOtherName = server.url.replace('127.0.0.1', 'localhost');

    for (const mode of ['allow', 'prefer', 'require', 'verify-ca', 'verify-full']) {
      expect(await connect(`${server.url}?sslmode=${mode}`)).toMatch(/self-signed.*Add sslrootcert=FILE/);
      expect(await connect(`${server.url}?sslmode=${mode}&${trusting}`)).toBe('postgres true');
      expect(await connect(`${byOtherName}?sslmode=${mode}&${trusting}`)).toContain('Connect by a name');
    }
    expect(await connect(`${server.url}?sslrootcert=system`)).toContain('self-signed');
    expect(await connect(`${server.url}?sslmode=no-verify`)).toBe('postgres true');
    expect(await connect(`${byOtherName}?sslmode=verify-ca&uselibpqcompat=true&${trusting}`)).toBe('postgres true');
    expect(await connect(`${server.url}?sslrootcert=${key}.gone`)).toMatch(/no such file.*Check the files/);
  });

  test('never falls back to no encryption, and says how to ask for that', async () => {
    expect(await connect(`${serverUrl('postgres')}?sslmode=prefer`)).toMatch(/does not support SSL.*sslmode=disable/);
  });

  test('leads to the database that dbname names', async () => {
    expect(await connect(`${serverUrl('postgres')}?dbname=template1`)).toBe('template1 false');
  });

  test.each([
    ['?sslmode=requre', 'must be one of'],
    ['?sslmode=verify-full&sslcrl=revoked.pem', 'cannot have sslcrl'],
    ['?host=127.0.0.1,127.0.0.1&port=1,2,3', 'one for each host'],
    ['?host=127.0.0.1,127.0.0.1&target_session_attrs=standby', 'needs the primary'],
  ])('is refused where %s could not be honoured', async (query, complaint) => {
    expect(await connect(serverUrl('postgres') + query)).toContain(complaint);
  });
});
