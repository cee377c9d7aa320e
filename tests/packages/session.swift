// Sends a prompt that Ollama's window of 512 tokens does not hold: alone, and through the session of docs/swift.md.

import Foundation
import FoundationNetworking
import PromptPress

// The docs' lines go here.

func tokensRead(by session: URLSession) async throws -> Int {
    struct Answer: Decodable {
        let prompt_eval_count: Int
    }
    let server = ProcessInfo.processInfo.environment["PROMPTPRESS_OLLAMA_URL"]!
    var request = URLRequest(url: URL(string: server + "/api/generate")!)
    let body: [String: Any] = [
        "model": "smol", "prompt": String(repeating: "word ", count: 1500), "stream": false, "options": ["num_predict": 1],
    ]
    (request.httpMethod, request.httpBody) = ("POST", try JSONSerialization.data(withJSONObject: body))
    return try JSONDecoder().decode(Answer.self, from: await session.data(for: request).0).prompt_eval_count
}

let (alone, pressed) = (try await tokensRead(by: .shared), try await tokensRead(by: session))
print(alone <= 512 && pressed > 1500 ? "read whole" : "alone \(alone), with promptpress \(pressed)")
