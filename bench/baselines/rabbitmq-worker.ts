import { openApplier } from './apply.js';
import { consumeRabbitmq } from './consume-rabbitmq.js';
import { readSettings } from './settings.js';

const settings = readSettings();
await consumeRabbitmq(settings, openApplier(settings));
