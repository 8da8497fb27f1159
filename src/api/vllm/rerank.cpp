#include "api/vllm/rerank.h"

#include <algorithm>
#include <numeric>

#include "api/openai/embeddings.h"
#include "api/result_json.h"
#include "base/hash.h"
#include "base/messages.h"

namespace foveal::api::vllm {
namespace {

/// `documents` is empty if the reply is not to repeat them.
Json write_ranking(std::size_t most, const std::vector<std::string>& documents, const PlainCall::Outcome& outcome) {
  std::vector<std::size_t> order(outcome.results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return outcome.results[index].score; });
  if (most > 0 && most < order.size()) order.resize(most);
  Json results = Json::array();
  for (const std::size_t index : order) {
    results.push_back({{"index", index}, {"relevance_score", json_of(outcome.results[index].score.value_or(0))}});
    if (!documents.empty()) results.back()["document"] = {{"text", documents[index]}};
  }
  const auto [tokens, cached, generated, prediction] = outcome.usage;
  // It has no random part, so that a batch job's results are the same whenever they are made.
  const std::string id = fmt::format("rerank-{:016x}", hash_of(results.dump()));
  return {
      {"id", id},
      {"model", outcome.model.name},
      {"results", std::move(results)},
      {"usage",
       {{"prompt_tokens", tokens}, {"total_tokens", tokens}, {"prompt_tokens_details", {{"cached_tokens", cached}}}}}};
}

}  // namespace

std::unique_ptr<Call> read_rerank_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  unused.allow_only(body, openai::with_retrieval_fields({"query", "documents", "top_n", "return_documents"}));
  FileReader files(open);
  const Retrieval rerank{.task = Rerank{openai::read_passage(body["query"], files, unused)}, .truncate = true};
  auto call = std::make_unique<PlainCall>(Call::Work::kRerank, body, nullptr);
  openai::add_passages(body["documents"], openai::read_retrieval(body, defaults, rerank, unused), files, *call, unused);
  std::vector<std::string> documents;
  if (body["return_documents"].flag() != false) {
    for (const Request& request : call->prompts) documents.push_back(joined_text(request.messages.front()));
  }
  call->write = std::bind_front(write_ranking, body["top_n"].whole(0).value_or(0), std::move(documents));
  unused.report_to(*call);
  return call;
}

}  // namespace foveal::api::vllm
