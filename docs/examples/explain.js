// node docs/examples/explain.js HOST:PORT PHOTO
import { readFileSync } from "node:fs";
import { isIPv4 } from "node:net";
import { join } from "node:path";
import { checkServerIdentity } from "node:tls";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const [server, photo] = process.argv.slice(2);
const protos = join(import.meta.dirname, "../../protos");
const definition = loadSync("seewhy/v1/detection.proto", {
  includeDirs: [protos, join(protos, "vendor")],
  defaults: true,
});
const { DetectionService } = grpc.loadPackageDefinition(definition).seewhy.v1;

// Node.js will not send an IP address as the TLS name, so we send another and check the real one.
const host = new URL(`https://${server}`).hostname;
const tls = grpc.credentials.createSsl(readFileSync(process.env.SEEWHY_SERVER_CA), null, null, {
  checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
});
const client = new DetectionService(server, tls, {
  "grpc.max_receive_message_length": 256 << 20,
  ...(isIPv4(host) && { "grpc.ssl_target_name_override": "seewhy" }),
});
const headers = new grpc.Metadata();
headers.set("authorization", `Bearer ${process.env.SEEWHY_TOKEN}`);

const request = { images: [{ name: photo, data: readFileSync(photo) }], detection: { size: 320 } };
client.Explain(request, headers, { deadline: Date.now() + 120_000 }, (error, response) => {
  if (error) throw error;
  const [image] = response.images;
  if (image.error) throw new Error(image.error.message);
  for (const { label, confidence } of image.objects) console.log(label, confidence.toFixed(2));
  client.close();
});
