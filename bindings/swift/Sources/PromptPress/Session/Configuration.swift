// Adding promptpress to a session, by its configuration.

import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

extension URLSessionConfiguration {
    /// A copy with a `URLProtocol` that does all that the settings ask for. Other requests than to a model never meet it.
    ///
    /// Call it once, after your other changes to the configuration: the requests to a model go on with the configuration as
    /// it is now. What it makes lives as long as the process. The hooks are called on any thread, once for each request.
    public func withPromptPress(
        _ settings: PromptPressSettings = PromptPressSettings(),
        onReport: (@Sendable (URLRequest, Report) -> Void)? = nil,
        onVerdict: (@Sendable (URLRequest, Verdict) -> Void)? = nil
    ) throws -> URLSessionConfiguration {
        let transport = Transport(
            rewriter: try Rewriter(settings), detector: try Detector(settings), upstream: Upstream(copied),
            onReport: onReport, onVerdict: onVerdict)
        let configuration = copied
        configuration.protocolClasses = [Transports.shared.add(transport)] + (protocolClasses ?? [])
        return configuration
    }

    private var copied: URLSessionConfiguration { copy() as? URLSessionConfiguration ?? self }
}

/// A session takes a protocol's class, and no object. So each transport gets a class of its own, by which it is found.
final class Transports: @unchecked Sendable {
    static let shared = Transports()

    private let lock = NSLock()
    private var byClass: [ObjectIdentifier: Transport] = [:]

    subscript(protocolClass: AnyClass) -> Transport? {
        lock.lock()
        defer { lock.unlock() }
        return byClass[ObjectIdentifier(protocolClass)]
    }

    fileprivate func add(_ transport: Transport) -> AnyClass {
        lock.lock()
        defer { lock.unlock() }
        let new: AnyClass = protocolClass(number: byClass.count, digits: Void.self)
        byClass[ObjectIdentifier(new)] = transport
        return new
    }
}

private enum Zero<Digits> {}
private enum One<Digits> {}

/// Each number gives another class, since its binary digits are the class's generic argument.
private func protocolClass<Digits>(number: Int, digits: Digits.Type) -> AnyClass {
    if number == 0 { return PromptPressURLProtocol<Digits>.self }
    return number.isMultiple(of: 2)
        ? protocolClass(number: number / 2, digits: Zero<Digits>.self)
        : protocolClass(number: number / 2, digits: One<Digits>.self)
}
