// The words that the APIs themselves are made of. They are never secrets, so they are neither scanned nor pinned,
// and no rule of the user's can break a request by matching one.

const WORDS = new Set(
  `type role content text name id input output model messages system tools stream user assistant developer tool function
  description parameters properties required items object string number integer boolean array enum default
  additionalProperties input_schema max_tokens tool_use tool_result tool_use_id is_error thinking signature
  cache_control ephemeral tool_calls tool_call_id arguments message input_text output_text annotations function_call
  function_call_output call_id reasoning summary encrypted_content instructions status completed contents parts
  functionCall functionResponse args response thought thoughtSignature toolUse toolUseId toolResult`.split(/\s+/),
);

export function isStructural(text: string): boolean {
  return text.length <= 20 && (text === "" || WORDS.has(text));
}
