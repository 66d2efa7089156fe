import { readFileSync } from "node:fs";
import { createJob, getJob, getModel, predict, uploadDataset, type RootSpec } from "./made/index.ts";
import { client } from "./made/client.gen.ts";

client.setConfig({ baseUrl: process.env.URL, auth: process.env.KEY });
const strict = { throwOnError: true } as const;

const file = new File([readFileSync("customers.csv", "utf8")], "customers.csv");
const dataset = await uploadDataset({ body: { file }, ...strict });
const spec: RootSpec = {
  type: "stacking",
  estimators: [{ type: "bagging", estimator: { type: "linear" } }, { type: "tree" }],
};
const body = { dataset_id: dataset.data.id, target: "churned", spec };
const posted = await createJob({ body, ...strict });
const job = await getJob({ path: { id: posted.data.id }, query: { wait: 120 }, ...strict });
const path = { ref: job.data.model_id! };
const trained = (await getModel({ path, ...strict })).data.spec;
const answer = await predict({ path, body: { rows: [{ age: 75, plan: "pro" }] }, ...strict });
console.log(trained.type === "stacking" && trained.estimators[0].type, answer.data.predictions[0]);
