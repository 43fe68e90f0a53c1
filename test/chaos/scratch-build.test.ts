import { expect, test } from 'vitest';
import { copyBuild, SAFEGUARDS, type Safeguard } from '../../chaos/scratch-build.js';

test.each(Object.keys(SAFEGUARDS) as Safeguard[])('the patch that takes out %s still fits the build', async (name) => {
  await expect(copyBuild(name).then((build) => build.remove())).resolves.toBeUndefined();
});
