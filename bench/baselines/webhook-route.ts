// A bare route: it verifies nothing, and answers once RabbitMQ has confirmed the body.
import { connect } from 'amqplib';
import { fastify } from 'fastify';

const { BROKER_URL = '', QUEUE = '', PORT } = process.env;
const channel = await (await connect(BROKER_URL, { noDelay: true })).createConfirmChannel();
const server = fastify();

server.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
server.post<{ Body: Buffer }>('/hooks/:type', async ({ body, headers }, reply) => {
  const messageId = String(headers['x-github-delivery']);
  await new Promise<void>((resolve, reject) => {
    channel.sendToQueue(QUEUE, body, { messageId, persistent: true }, (error) => (error ? reject(error) : resolve()));
  });
  return reply.code(202).send({ id: messageId });
});

await server.listen({ host: '127.0.0.1', port: Number(PORT) });
console.log('Listening');
