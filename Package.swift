// swift-tools-version: 5.9
import PackageDescription

#if os(Linux)
    // Installed by bindings/install.
    let library = Target.systemLibrary(
        name: "CPromptPress", path: "bindings/swift/Sources/CPromptPress", pkgConfig: "promptpress-static")
#else
    // Built by bindings/swift/build-xcframework.
    let library = Target.binaryTarget(name: "CPromptPress", path: "bindings/swift/CPromptPress.xcframework")
#endif

let package = Package(
    name: "PromptPress",
    platforms: [.macOS(.v11), .iOS(.v14)],
    products: [.library(name: "PromptPress", targets: ["PromptPress"])],
    targets: [
        library,
        .target(name: "PromptPress", dependencies: ["CPromptPress"], path: "bindings/swift/Sources/PromptPress"),
        .testTarget(
            name: "PromptPressTests", dependencies: ["PromptPress"], path: "bindings/swift/Tests/PromptPressTests"),
    ]
)
