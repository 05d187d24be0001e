#include "formats/log/messages/library.h"

#include <algorithm>
#include <array>

#include "base/file.h"

namespace robospool::logs {
namespace {

struct CommonType {
  std::string_view name;
  std::string_view text;
};

/// Only types that are laid out alike in every release of ROS 2.
constexpr auto kCommonTypes = std::to_array<CommonType>({
    {"builtin_interfaces/Duration", "int32 sec\nuint32 nanosec"},
    {"builtin_interfaces/Time", "int32 sec\nuint32 nanosec"},
    {"control_msgs/GripperCommand", "float64 position\nfloat64 max_effort"},
    {"foxglove_msgs/CompressedVideo",
     "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"},
    {"geometry_msgs/Accel", "Vector3 linear\nVector3 angular"},
    {"geometry_msgs/AccelStamped", "Header header\nAccel accel"},
    {"geometry_msgs/Point", "float64 x\nfloat64 y\nfloat64 z"},
    {"geometry_msgs/PointStamped", "Header header\nPoint point"},
    {"geometry_msgs/Pose", "Point position\nQuaternion orientation"},
    {"geometry_msgs/Pose2D", "float64 x\nfloat64 y\nfloat64 theta"},
    {"geometry_msgs/PoseArray", "Header header\nPose[] poses"},
    {"geometry_msgs/PoseStamped", "Header header\nPose pose"},
    {"geometry_msgs/PoseWithCovariance", "Pose pose\nfloat64[36] covariance"},
    {"geometry_msgs/PoseWithCovarianceStamped", "Header header\nPoseWithCovariance pose"},
    {"geometry_msgs/Quaternion", "float64 x\nfloat64 y\nfloat64 z\nfloat64 w"},
    {"geometry_msgs/QuaternionStamped", "Header header\nQuaternion quaternion"},
    {"geometry_msgs/Transform", "Vector3 translation\nQuaternion rotation"},
    {"geometry_msgs/TransformStamped", "Header header\nstring child_frame_id\nTransform transform"},
    {"geometry_msgs/Twist", "Vector3 linear\nVector3 angular"},
    {"geometry_msgs/TwistStamped", "Header header\nTwist twist"},
    {"geometry_msgs/TwistWithCovariance", "Twist twist\nfloat64[36] covariance"},
    {"geometry_msgs/TwistWithCovarianceStamped", "Header header\nTwistWithCovariance twist"},
    {"geometry_msgs/Vector3", "float64 x\nfloat64 y\nfloat64 z"},
    {"geometry_msgs/Vector3Stamped", "Header header\nVector3 vector"},
    {"geometry_msgs/Wrench", "Vector3 force\nVector3 torque"},
    {"geometry_msgs/WrenchStamped", "Header header\nWrench wrench"},
    {"nav_msgs/Odometry",
     "Header header\nstring child_frame_id\ngeometry_msgs/PoseWithCovariance pose\ngeometry_msgs/TwistWithCovariance "
     "twist"},
    {"rosgraph_msgs/Clock", "builtin_interfaces/Time clock"},
    {"sensor_msgs/CameraInfo",
     "Header header\nuint32 height\nuint32 width\nstring distortion_model\nfloat64[] d\nfloat64[9] k\nfloat64[9] "
     "r\nfloat64[12] p\nuint32 binning_x\nuint32 binning_y\nRegionOfInterest roi"},
    {"sensor_msgs/CompressedImage", "Header header\nstring format\nuint8[] data"},
    {"sensor_msgs/Image",
     "Header header\nuint32 height\nuint32 width\nstring encoding\nuint8 is_bigendian\nuint32 step\nuint8[] data"},
    {"sensor_msgs/Imu",
     "Header header\ngeometry_msgs/Quaternion orientation\nfloat64[9] orientation_covariance\ngeometry_msgs/Vector3 "
     "angular_velocity\nfloat64[9] angular_velocity_covariance\ngeometry_msgs/Vector3 linear_acceleration\nfloat64[9] "
     "linear_acceleration_covariance"},
    {"sensor_msgs/JointState",
     "Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort"},
    {"sensor_msgs/Joy", "Header header\nfloat32[] axes\nint32[] buttons"},
    {"sensor_msgs/LaserScan",
     "Header header\nfloat32 angle_min\nfloat32 angle_max\nfloat32 angle_increment\nfloat32 time_increment\nfloat32 "
     "scan_time\nfloat32 range_min\nfloat32 range_max\nfloat32[] ranges\nfloat32[] intensities"},
    {"sensor_msgs/PointCloud2",
     "Header header\nuint32 height\nuint32 width\nPointField[] fields\nbool is_bigendian\nuint32 point_step\nuint32 "
     "row_step\nuint8[] data\nbool is_dense"},
    {"sensor_msgs/PointField", "string name\nuint32 offset\nuint8 datatype\nuint32 count"},
    {"sensor_msgs/RegionOfInterest", "uint32 x_offset\nuint32 y_offset\nuint32 height\nuint32 width\nbool do_rectify"},
    {"std_msgs/Bool", "bool data"},
    {"std_msgs/Byte", "byte data"},
    {"std_msgs/ByteMultiArray", "MultiArrayLayout layout\nbyte[] data"},
    {"std_msgs/Char", "char data"},
    {"std_msgs/ColorRGBA", "float32 r\nfloat32 g\nfloat32 b\nfloat32 a"},
    {"std_msgs/Empty", ""},
    {"std_msgs/Float32", "float32 data"},
    {"std_msgs/Float32MultiArray", "MultiArrayLayout layout\nfloat32[] data"},
    {"std_msgs/Float64", "float64 data"},
    {"std_msgs/Float64MultiArray", "MultiArrayLayout layout\nfloat64[] data"},
    {"std_msgs/Header", "builtin_interfaces/Time stamp\nstring frame_id"},
    {"std_msgs/Int16", "int16 data"},
    {"std_msgs/Int16MultiArray", "MultiArrayLayout layout\nint16[] data"},
    {"std_msgs/Int32", "int32 data"},
    {"std_msgs/Int32MultiArray", "MultiArrayLayout layout\nint32[] data"},
    {"std_msgs/Int64", "int64 data"},
    {"std_msgs/Int64MultiArray", "MultiArrayLayout layout\nint64[] data"},
    {"std_msgs/Int8", "int8 data"},
    {"std_msgs/Int8MultiArray", "MultiArrayLayout layout\nint8[] data"},
    {"std_msgs/MultiArrayDimension", "string label\nuint32 size\nuint32 stride"},
    {"std_msgs/MultiArrayLayout", "MultiArrayDimension[] dim\nuint32 data_offset"},
    {"std_msgs/String", "string data"},
    {"std_msgs/UInt16", "uint16 data"},
    {"std_msgs/UInt16MultiArray", "MultiArrayLayout layout\nuint16[] data"},
    {"std_msgs/UInt32", "uint32 data"},
    {"std_msgs/UInt32MultiArray", "MultiArrayLayout layout\nuint32[] data"},
    {"std_msgs/UInt64", "uint64 data"},
    {"std_msgs/UInt64MultiArray", "MultiArrayLayout layout\nuint64[] data"},
    {"std_msgs/UInt8", "uint8 data"},
    {"std_msgs/UInt8MultiArray", "MultiArrayLayout layout\nuint8[] data"},
    {"tf2_msgs/TFMessage", "geometry_msgs/TransformStamped[] transforms"},
    {"trajectory_msgs/JointTrajectory", "Header header\nstring[] joint_names\nJointTrajectoryPoint[] points"},
    {"trajectory_msgs/JointTrajectoryPoint",
     "float64[] positions\nfloat64[] velocities\nfloat64[] accelerations\nfloat64[] "
     "effort\nbuiltin_interfaces/Duration time_from_start"},
});

}  // namespace

MessageLibrary::MessageLibrary(const Path& folder) {
  constexpr std::string_view kEnding = ".msg";
  for (const Entry& entry : folder.list(/*depth=*/6)) {
    const std::string name = entry.path.name();
    if (entry.type != Entry::Type::File || !name.ends_with(kEnding)) continue;
    Path package = entry.path.parent();
    if (package.name() == "msg") package = package.parent();
    texts_.emplace(package.name() + '/' + name.substr(0, name.size() - kEnding.size()), read_text(entry.path));
  }
  if (texts_.empty()) {
    throw Error(ErrorKind::Usage, "there are no .msg files in this folder")
        .at({.file = folder.str()})
        .advise("Name a folder that holds PACKAGE/msg/NAME.msg.");
  }
}

std::optional<std::string_view> MessageLibrary::find(const std::string& type) const {
  if (const auto found = texts_.find(type); found != texts_.end()) return found->second;
  const auto* common = std::ranges::find(kCommonTypes, type, &CommonType::name);
  return common == kCommonTypes.end() ? std::nullopt : std::optional(common->text);
}

}  // namespace robospool::logs
